FROM python:3.11-slim AS build
RUN python -m venv /opt/bayplan
COPY pyproject.toml hatch_build.py README.md LICENSE /source/
COPY src /source/src
RUN /opt/bayplan/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
COPY --from=build /opt/bayplan /opt/bayplan
# The controller has a score of threads; glibc and OpenBLAS would otherwise reserve memory by the node's core count.
ENV PATH=/opt/bayplan/bin:$PATH MALLOC_ARENA_MAX=2 OPENBLAS_NUM_THREADS=1
USER 65532:65532
EXPOSE 8080 8443
ENTRYPOINT ["bayplan"]
CMD ["controller", "--listen=:8080"]
