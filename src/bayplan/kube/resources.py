"""What a pod asks of a node, summed over its containers."""

from collections.abc import Mapping
from typing import Literal

from bayplan.kube.pod import Container, PodSpec
from bayplan.kube.quantity import to_units

Amounts = dict[str, int]
Side = Literal["requests", "limits"]

# In scoring, a container that asks for nothing still counts for this much (in thousandths).
_ASSUMED = {"cpu": 100, "memory": 200 * 2**20 * 1000}


def container_total(spec: PodSpec, side: Side = "requests", assumed: Mapping[str, int] | None = None) -> Amounts:
    """The most that the containers need at any one time, in thousandths."""

    def amounts(container: Container) -> Amounts:
        return {**(assumed or {}), **getattr(container.resources, side)}

    running: Amounts = {}
    peak: Amounts = {}
    for container in spec.init_containers:
        together = _plus(running, amounts(container))
        if container.restart_policy == "Always":
            running = together
        peak = _larger(peak, together)
    for container in spec.containers:
        running = _plus(running, amounts(container))
    return _larger(running, peak)


def pod_total(spec: PodSpec, side: Side = "requests", assumed: Mapping[str, int] | None = None) -> Amounts:
    """Pod-level resources override the containers'; overhead comes on top. In thousandths."""
    total = container_total(spec, side, assumed) | dict(getattr(spec.resources, side))
    return _plus(total, {name: v for name, v in spec.overhead.items() if side == "requests" or total.get(name)})


def pod_requests(spec: PodSpec) -> Amounts:
    """In scheduler units, without the zeroes."""
    return _in_units(pod_total(spec))


def scored_requests(spec: PodSpec) -> Amounts:
    """The requests of a pod that is being scored, with the assumed ones. Upstream overlooks pod-level ones here."""
    return _in_units(_plus(container_total(spec, assumed=_ASSUMED), dict(spec.overhead)))


def is_scored_as_requested(spec: PodSpec) -> bool:
    """Whether nothing is assumed or overlooked, as for most pods."""
    containers = spec.containers + spec.init_containers
    return not spec.resources.requests and all(_ASSUMED.keys() <= c.resources.requests.keys() for c in containers)


def scored_usage(spec: PodSpec) -> Amounts:
    """The same for a pod on its node. Here pod-level requests count, and then less is assumed."""
    stated = pod_total(spec) if spec.resources.requests else {}
    return _in_units(pod_total(spec, assumed={name: v for name, v in _ASSUMED.items() if name not in stated}))


def is_best_effort(spec: PodSpec) -> bool:
    resources = (spec.resources, *(c.resources for c in spec.containers + spec.init_containers))
    return not any(side.get(name) for r in resources for side in (r.requests, r.limits) for name in _ASSUMED)


def _in_units(amounts: Amounts) -> Amounts:
    return {name: to_units(name, milli) for name, milli in amounts.items() if milli > 0}


def _plus(a: Amounts, b: Amounts) -> Amounts:
    return a | {name: a.get(name, 0) + amount for name, amount in b.items()} if b else a


def _larger(a: Amounts, b: Amounts) -> Amounts:
    return a | {name: max(a.get(name, 0), amount) for name, amount in b.items()} if b else a
