"""What the API server fills in on a pod, though not on a template."""

from collections.abc import Callable

from msgspec.structs import replace

from bayplan.kube.pod import Container, PodSpec, Resources
from bayplan.kube.quantity import Quantity
from bayplan.kube.resources import container_total
from bayplan.kube.taints import NOT_READY, UNREACHABLE, Toleration

_PATIENCE_SECONDS = 300


def with_defaults(spec: PodSpec) -> PodSpec:
    def fill(container: Container) -> Container:
        resources = container.resources
        if resources.limits:
            container = replace(
                container, resources=replace(resources, requests={**resources.limits, **resources.requests})
            )
        if spec.host_network:
            ports = tuple(replace(port, host_port=port.host_port or port.container_port) for port in container.ports)
            container = replace(container, ports=ports)
        return container

    spec = each_container(spec, fill)
    if limits := spec.resources.limits:
        total = {name: Quantity(n) for name, n in container_total(spec).items() if name in ("cpu", "memory")}
        spec = replace(spec, resources=Resources({**limits, **total, **spec.resources.requests}, limits))
    return spec


def with_default_tolerations(spec: PodSpec) -> PodSpec:
    """Every pod waits five minutes for a node that has gone quiet, unless it says otherwise."""
    added = tuple(
        Toleration(key, "Exists", effect="NoExecute", toleration_seconds=_PATIENCE_SECONDS)
        for key in (NOT_READY, UNREACHABLE)
        if not any(t.key in ("", key) and t.effect in ("", "NoExecute") for t in spec.tolerations)
    )
    return replace(spec, tolerations=spec.tolerations + added) if added else spec


def each_container(spec: PodSpec, change: Callable[[Container], Container]) -> PodSpec:
    containers, init_containers = tuple(map(change, spec.containers)), tuple(map(change, spec.init_containers))
    return replace(spec, containers=containers, init_containers=init_containers)


def fill_resources(container: Container, defaults: Resources) -> Container:
    own = container.resources
    return replace(
        container, resources=Resources({**defaults.requests, **own.requests}, {**defaults.limits, **own.limits})
    )
