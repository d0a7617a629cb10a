"""The rules for a pod's spec."""

from typing import Any

from bayplan.kube.affinity import PREFERRED, REQUIRED, NodeAffinity, PodAffinity, PodAffinityTerm, SpreadConstraint
from bayplan.kube.meta import FieldPath, Json
from bayplan.kube.pod import Container, PodSpec, Resources
from bayplan.kube.quantity import format_quantity
from bayplan.kube.resources import container_total
from bayplan.kube.spelling import closest
from bayplan.kube.taints import Toleration
from bayplan.kube.validation.basics import (
    Invalid,
    check_amounts,
    check_key,
    check_labels,
    check_name,
    check_node_selector,
    check_node_term,
    check_range,
    check_selector,
    check_value,
)

_STANDARD_RESOURCES = ("cpu", "memory", "ephemeral-storage")
_NO_RESOURCES = Resources()
_NO_AFFINITY = PodSpec().affinity


def check_pod_spec(spec: PodSpec, written: Json, at: FieldPath) -> None:
    if not spec.containers:
        raise Invalid((*at, "containers"), "needs at least one container")
    names: set[str] = set()
    for key, containers in (("containers", spec.containers), ("initContainers", spec.init_containers)):
        for index, container in enumerate(containers):
            here = (*at, key, index)
            _check_container(container, here, host_network=spec.host_network)
            if container.name in names:
                raise Invalid((*here, "name"), f"another container is already named {container.name}")
            names.add(container.name)
        for index, fields in enumerate(written.get(key) or ()):
            if fields and fields.get("env") is not None:
                _check_env(fields["env"], (*at, key, index, "env"))
    if spec.resources != _NO_RESOURCES:
        _check_pod_resources(spec, (*at, "resources"))
    _check_host_ports(spec, at)
    _check_placement(spec, at)


def _check_placement(spec: PodSpec, at: FieldPath) -> None:
    if spec.node_selector:
        check_labels(spec.node_selector, (*at, "nodeSelector"))
    if spec.overhead:
        check_amounts(spec.overhead, (*at, "overhead"))
    if spec.affinity != _NO_AFFINITY:
        check_node_affinity(spec.affinity.node_affinity, (*at, "affinity", "nodeAffinity"))
        _check_pod_affinity(spec.affinity.pod_affinity, (*at, "affinity", "podAffinity"))
        _check_pod_affinity(spec.affinity.pod_anti_affinity, (*at, "affinity", "podAntiAffinity"))
    for index, toleration in enumerate(spec.tolerations):
        check_toleration(toleration, (*at, "tolerations", index))
    if spec.topology_spread_constraints:
        check_spread(spec.topology_spread_constraints, (*at, "topologySpreadConstraints"))
    if spec.priority_class_name:
        check_name(spec.priority_class_name, (*at, "priorityClassName"))
    if spec.priority is not None:
        check_range(spec.priority, (*at, "priority"), -(2**31))


def _check_container(container: Container, at: FieldPath, *, host_network: bool) -> None:
    check_name(container.name, (*at, "name"), dots=False)
    _check_resources(container.resources, (*at, "resources"))
    for index, port in enumerate(container.ports):
        here = (*at, "ports", index)
        check_range(port.container_port, (*here, "containerPort"), 1, 65535)
        check_range(port.host_port, (*here, "hostPort"), 0, 65535)
        if host_network and port.host_port not in (0, port.container_port) and at[-2] == "containers":
            raise Invalid((*here, "hostPort"), "must equal containerPort when hostNetwork is true")


def _check_env(variables: Any, at: FieldPath) -> None:
    if not isinstance(variables, list):
        raise Invalid(at, "expected a list of names and values")
    for index, variable in enumerate(variables):
        if not isinstance(variable, dict) or not isinstance(variable.get("name"), str):
            raise Invalid((*at, index), "expected a mapping with a name, which is a string")
        if not isinstance(variable.get("value"), str | None):
            raise Invalid((*at, index, "value"), "expected a string; put it in quotes")


def _check_resources(resources: Resources, at: FieldPath) -> None:
    for side, amounts in (("limits", resources.limits), ("requests", resources.requests)):
        check_amounts(amounts, (*at, side))
        for name, amount in amounts.items():
            if name not in _STANDARD_RESOURCES:
                _check_resource(name, amount, (*at, side, name))
    for name, request in resources.requests.items():
        limit = resources.limits.get(name)
        if limit is not None and request > limit:
            amounts_text = f"{format_quantity(name, request)} is above its limit of {format_quantity(name, limit)}"
            raise Invalid((*at, "requests", name), f"the request of {amounts_text}")
        if request != limit and (_extended(name) or name.startswith("hugepages-")):
            raise Invalid((*at, "requests", name), "cannot be overcommitted, so it needs a limit equal to the request")


def _check_pod_resources(spec: PodSpec, at: FieldPath) -> None:
    _check_resources(spec.resources, at)
    needed = container_total(spec)
    for name, request in spec.resources.requests.items():
        if request < needed.get(name, 0):
            total = format_quantity(name, needed[name])
            raise Invalid((*at, "requests", name), f"must be at least {total}, which its containers request")
    for name, limit in spec.resources.limits.items():
        for container in spec.containers:
            if container.resources.limits.get(name, 0) > limit:
                raise Invalid((*at, "limits", name), f"must not be below the limit of the container {container.name}")


def _extended(name: str) -> bool:
    return "/" in name and "kubernetes.io/" not in name


def _check_resource(name: str, amount: int, at: FieldPath) -> None:
    check_key(name, at)
    if "/" not in name and not name.startswith("hugepages-"):
        match = closest(name, _STANDARD_RESOURCES)
        hint = (
            f"did you mean {match}?" if match else "use cpu, memory, ephemeral-storage or a name like example.com/gpu"
        )
        raise Invalid(at, f"unknown resource; {hint}")
    if _extended(name) and amount % 1000:
        raise Invalid(at, "must be a whole number")


def _check_host_ports(spec: PodSpec, at: FieldPath) -> None:
    taken = set()
    for index, container in enumerate(spec.containers):
        for number, port in enumerate(container.ports):
            claim = (port.host_ip, port.protocol or "TCP", port.host_port)
            if port.host_port and claim in taken:
                raise Invalid((*at, "containers", index, "ports", number), f"host port {port.host_port} is used twice")
            taken.add(claim)


def check_node_affinity(affinity: NodeAffinity, at: FieldPath) -> None:
    check_node_selector(affinity.required, (*at, REQUIRED))
    for index, term in enumerate(affinity.preferred):
        check_range(term.weight, (*at, PREFERRED, index, "weight"), 1, 100)
        check_node_term(term.preference, (*at, PREFERRED, index, "preference"), any_value=True)


def _check_pod_affinity(affinity: PodAffinity, at: FieldPath) -> None:
    for index, term in enumerate(affinity.required):
        _check_pod_term(term, (*at, REQUIRED, index))
    for index, preferred in enumerate(affinity.preferred):
        check_range(preferred.weight, (*at, PREFERRED, index, "weight"), 1, 100)
        _check_pod_term(preferred.pod_affinity_term, (*at, PREFERRED, index, "podAffinityTerm"))


def _check_pod_term(term: PodAffinityTerm, at: FieldPath) -> None:
    check_key(term.topology_key, (*at, "topologyKey"))
    check_selector(term.label_selector, (*at, "labelSelector"))
    check_selector(term.namespace_selector, (*at, "namespaceSelector"))
    for index, namespace in enumerate(term.namespaces):
        check_name(namespace, (*at, "namespaces", index), dots=False)
    for field, keys in (("matchLabelKeys", term.match_label_keys), ("mismatchLabelKeys", term.mismatch_label_keys)):
        if keys and term.label_selector is None:
            raise Invalid((*at, field), "needs a labelSelector beside it")
    if both := sorted({*term.match_label_keys} & {*term.mismatch_label_keys}):
        raise Invalid((*at, "mismatchLabelKeys"), f"{both[0]} is in matchLabelKeys too")


def check_toleration(toleration: Toleration, at: FieldPath) -> None:
    if toleration.key:
        check_key(toleration.key, (*at, "key"))
    elif toleration.operator != "Exists":
        raise Invalid((*at, "operator"), "must be Exists when there is no key")
    if toleration.operator == "Exists" and toleration.value:
        raise Invalid((*at, "value"), "must be empty when the operator is Exists")
    check_value(toleration.value, (*at, "value"))
    if toleration.toleration_seconds is not None and toleration.effect != "NoExecute":
        raise Invalid((*at, "effect"), "must be NoExecute when tolerationSeconds is set")


def check_spread(constraints: tuple[SpreadConstraint, ...], at: FieldPath, *, selects: bool = True) -> None:
    seen = set()
    for index, constraint in enumerate(constraints):
        here = (*at, index)
        check_range(constraint.max_skew, (*here, "maxSkew"), 1)
        check_range(constraint.min_domains, (*here, "minDomains"), 1)
        check_selector(constraint.label_selector, (*here, "labelSelector"))
        if not constraint.topology_key:
            raise Invalid((*here, "topologyKey"), "must not be empty")
        if selects and constraint.min_domains is not None and constraint.when_unsatisfiable != "DoNotSchedule":
            raise Invalid((*here, "minDomains"), "only works with whenUnsatisfiable: DoNotSchedule")
        if selects and constraint.match_label_keys and constraint.label_selector is None:
            raise Invalid((*here, "matchLabelKeys"), "needs a labelSelector beside it")
        if not selects and constraint.label_selector is not None:
            raise Invalid((*here, "labelSelector"), "must be left out: it is worked out for each pod")
        if (constraint.topology_key, constraint.when_unsatisfiable) in seen:
            raise Invalid(here, "an earlier constraint has the same topologyKey and whenUnsatisfiable")
        seen.add((constraint.topology_key, constraint.when_unsatisfiable))
