"""LimitRanger: default requests and limits, and their bounds."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused
from bayplan.controllers.pod_defaults import each_container, fill_resources
from bayplan.kube.document import Document
from bayplan.kube.pod import PodSpec, Resources
from bayplan.kube.policy import LimitItem, LimitRange
from bayplan.kube.quantity import format_quantity
from bayplan.kube.resources import container_total


def with_range_defaults(cluster: Cluster, namespace: str, spec: PodSpec) -> PodSpec:
    for _, item in _items(cluster, namespace):
        if item.type == "Container":
            limits = {**item.max, **item.default}
            defaults = Resources({**item.min, **limits, **item.default_request}, limits)
            spec = each_container(spec, partial(fill_resources, defaults=defaults))
    return spec


def violation(cluster: Cluster, namespace: str, spec: PodSpec) -> Refused | None:
    for document, item in _items(cluster, namespace):
        for subject, requests, limits in _subjects(spec, item.type):
            for problem in _problems(item, requests, limits):
                return Refused(f"LimitRange {document.name} refuses {subject}: {problem}", document)
    return None


def container_ranges(cluster: Cluster, namespace: str) -> list[LimitItem]:
    return [item for _, item in _items(cluster, namespace) if item.type == "Container"]


def _subjects(spec: PodSpec, type_: str) -> Iterator[tuple[str, Mapping[str, int], Mapping[str, int]]]:
    if type_ == "Container":
        for container in spec.containers + spec.init_containers:
            yield f"container {container.name}", container.resources.requests, container.resources.limits
    elif type_ == "Pod":
        requests = container_total(spec) | dict(spec.resources.requests)
        yield "the pod", requests, container_total(spec, "limits") | dict(spec.resources.limits)


def _problems(item: LimitItem, requests: Mapping[str, int], limits: Mapping[str, int]) -> Iterator[str]:
    for name, request in requests.items():
        if request > limits.get(name, request):
            asked, limit = format_quantity(name, request), format_quantity(name, limits[name])
            yield f"its {name} request of {asked} is above the default limit of {limit}"
    for name, least in item.min.items():
        if name not in requests or min(requests[name], limits.get(name, least)) < least:
            yield f"it must request at least {format_quantity(name, least)} {name}"
    for name, most in item.max.items():
        if name not in limits or max(limits[name], requests.get(name, 0)) > most:
            yield f"it needs a {name} limit of at most {format_quantity(name, most)}"
    for name, ratio in item.max_limit_request_ratio.items():
        if not (requests.get(name) and limits.get(name)) or limits[name] * 1000 > ratio * requests[name]:
            yield f"it needs a {name} limit of at most {ratio / 1000:g} times its request"


def _items(cluster: Cluster, namespace: str) -> list[tuple[Document, LimitItem]]:
    return cluster.objects.derived("LimitRange", _by_namespace).get(namespace, [])


def _by_namespace(documents: Iterable[Document]) -> dict[str, list[tuple[Document, LimitItem]]]:
    items: dict[str, list[tuple[Document, LimitItem]]] = {}
    for document in documents:
        items.setdefault(document.namespace, []).extend((document, i) for i in document.view(LimitRange).spec.limits)
    return items
