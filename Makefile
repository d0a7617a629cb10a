PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
TESTS := tests/integration conformance

.PHONY: demo test lint binaries conformance integration bench docs

$(READY): pyproject.toml hatch_build.py src/bayplan/scheduler/kernel/choose.c
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	$(BIN)/python -m compileall -q src
	touch $@

# The example's change has a problem, so do not let its exit status fail make.
demo: $(READY)
	$(BIN)/bayplan plan -c examples/shop/cluster.yaml -f examples/shop/change.yaml --fail-on never

test: $(READY)
	$(BIN)/pytest -q --numprocesses auto --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

binaries: $(READY)
	$(BIN)/python -c 'from conformance.harness.binaries import find_binaries; print(find_binaries())'

conformance: $(READY)
	$(BIN)/python -m conformance

integration: $(READY)
	$(BIN)/pytest -q $(TESTS)

# Compiled first, as an installed package is.
bench: $(READY)
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m benchmarks

docs: $(READY)
	$(BIN)/bayplan explain -o markdown > docs/findings.md
	$(BIN)/python scripts/what_is_read.py
	for name in scenario nodegroup waiver workloadkind plan; do $(BIN)/bayplan schema $$name > schemas/$$name.json; done
