"""VerticalPodAutoscalers, and what their recommendations make of a container."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec.structs import replace

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.kinds import ObjectId, referenced
from bayplan.kube.meta import Model
from bayplan.kube.pod import Container, Resources
from bayplan.kube.policy import LimitItem
from bayplan.kube.quantity import Quantity, ResourceList
from bayplan.kube.workloads import ScaleTarget

KIND = "VerticalPodAutoscaler.autoscaling.k8s.io"


class _UpdatePolicy(Model, frozen=True):
    update_mode: Literal["Off", "Initial", "Recreate", "Auto", "InPlaceOrRecreate", "InPlace"] = "Recreate"
    min_replicas: int = 2


class _ContainerPolicy(Model, frozen=True):
    container_name: str = ""
    mode: str = "Auto"
    min_allowed: ResourceList = {}
    max_allowed: ResourceList = {}
    controlled_resources: tuple[str, ...] = ("cpu", "memory")
    controlled_values: str = "RequestsAndLimits"


class _ResourcePolicy(Model, frozen=True):
    container_policies: tuple[_ContainerPolicy, ...] = ()


class _Spec(Model, frozen=True):
    target_ref: ScaleTarget = ScaleTarget()
    update_policy: _UpdatePolicy = _UpdatePolicy()
    resource_policy: _ResourcePolicy = _ResourcePolicy()


class _ContainerRecommendation(Model, frozen=True):
    container_name: str = ""
    target: ResourceList = {}
    lower_bound: ResourceList = {}
    upper_bound: ResourceList = {}


class _Recommendation(Model, frozen=True):
    container_recommendations: tuple[_ContainerRecommendation, ...] = ()


class _Status(Model, frozen=True):
    recommendation: _Recommendation = _Recommendation()


class _Object(Model, frozen=True):
    spec: _Spec = _Spec()
    status: _Status = _Status()


class Advice(NamedTuple):
    """For one container, within its policy."""

    target: ResourceList
    lower_bound: ResourceList
    upper_bound: ResourceList
    scales_limits: bool


class Vpa(NamedTuple):
    document: Document
    target: ObjectId
    mode: str
    min_replicas: int  # with fewer alive, the updater evicts none
    advice: dict[str, Advice]  # by container


def active(cluster: Cluster) -> dict[ObjectId, Vpa]:
    """By workload, those that have a recommendation and apply it."""
    return cluster.objects.derived(KIND, _read_active)


def read(document: Document) -> Vpa:
    found = document.decode(_Object)
    policies = {policy.container_name: policy for policy in found.spec.resource_policy.container_policies}
    advice = {}
    for each in found.status.recommendation.container_recommendations:
        policy = policies.get(each.container_name) or policies.get("*") or _ContainerPolicy()
        if policy.mode != "Off":
            target, lower, upper = (_allowed(a, policy) for a in (each.target, each.lower_bound, each.upper_bound))
            advice[each.container_name] = Advice(target, lower, upper, policy.controlled_values != "RequestsOnly")
    update, target_id = found.spec.update_policy, referenced(found.spec.target_ref, document.namespace)
    return Vpa(document, target_id, update.update_mode, update.min_replicas, advice)


def resized(container: Container, advice: Advice, ranges: list[LimitItem]) -> Container:
    """A limit keeps its ratio to the request, or else caps it. Both stay within the namespace's LimitRanges."""
    requests, limits = dict(container.resources.requests), dict(container.resources.limits)
    for name, target in advice.target.items():
        limit, request = limits.get(name), requests.get(name)
        ratio = limit / request if limit and request and advice.scales_limits else 1
        ceilings = [int(item.max[name] / ratio) for item in ranges if name in item.max]
        ceilings += [limit] if limit and not advice.scales_limits else []
        floors = [item.min[name] for item in ranges if name in item.min]
        requests[name] = Quantity(min([max([target, *floors]), *ceilings]))
        if limit and advice.scales_limits:
            limits[name] = Quantity(int(requests[name] * ratio))
    return replace(container, resources=Resources(requests, limits))


def is_out_of_range(container: Container, advice: Advice) -> bool:
    requests = container.resources.requests
    for name in advice.target:
        request = requests.get(name)
        if request is None or not advice.lower_bound.get(name, 0) <= request <= advice.upper_bound.get(name, request):
            return True
    return False


def _read_active(documents: Iterable[Document]) -> dict[ObjectId, Vpa]:
    return {vpa.target: vpa for vpa in map(read, documents) if vpa.mode != "Off" and vpa.advice}


def _allowed(amounts: ResourceList, policy: _ContainerPolicy) -> ResourceList:
    raised = {name: max(amount, policy.min_allowed.get(name, amount)) for name, amount in amounts.items()}
    capped = {name: min(amount, policy.max_allowed.get(name, amount)) for name, amount in raised.items()}
    return {name: amount for name, amount in capped.items() if name in policy.controlled_resources}
