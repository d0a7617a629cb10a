"""The rules for each kind."""

import re
from collections.abc import Callable, Sequence

from bayplan.kube.document import Document
from bayplan.kube.kinds import KINDS, WORKLOAD_KINDS
from bayplan.kube.meta import FieldPath, Object
from bayplan.kube.node import Node, NodeGroupObject
from bayplan.kube.pod import PodObject
from bayplan.kube.policy import LimitRange, PodDisruptionBudget, PriorityClass, ResourceQuota, RuntimeClass
from bayplan.kube.spelling import closest
from bayplan.kube.taints import Taint, parse_taint
from bayplan.kube.validation.basics import (
    Invalid,
    check_amounts,
    check_choice,
    check_key,
    check_labels,
    check_name,
    check_range,
    check_selector,
    check_share,
    check_value,
)
from bayplan.kube.validation.pods import check_pod_spec, check_toleration
from bayplan.kube.validation.scheduler import check_scheduler_configuration
from bayplan.kube.validation.storage import check_claim, check_volume
from bayplan.kube.validation.workloads import MAX_REPLICAS, check_cron_job, check_workload
from bayplan.kube.workloads import HorizontalPodAutoscaler, Service, WorkloadObject

MAX_NODES = 100_000  # Kubernetes supports 5,000 in a cluster

_NODE_RESOURCES = ("cpu", "memory", "pods", "ephemeral-storage")
_FREELY_NAMED = ("Event", "KubeSchedulerConfiguration")


def check_object(document: Document) -> None:
    """Raise Invalid for the first fault. Kinds that bayplan does not read are left to their own servers."""
    kind, metadata = document.kind, document.obj.metadata
    if kind not in KINDS and kind not in _RULES:
        return
    # A budget may have any name that can be part of a URL.
    free = kind in _FREELY_NAMED or (kind == "PodDisruptionBudget" and re.fullmatch("[^/%]+", metadata.name))
    if not free and (metadata.name or not metadata.generate_name):
        check_name(metadata.name, ("metadata", "name"), dots=kind not in ("Namespace", "Service"))
    if metadata.namespace and (kind not in KINDS or KINDS[kind].namespaced):
        check_name(metadata.namespace, ("metadata", "namespace"), dots=False)
    check_labels(metadata.labels, ("metadata", "labels"))
    if rule := _RULES.get(kind):
        rule(document)


def check_counts(obj: Object) -> None:
    """What holds of a workload or a budget in every version of Kubernetes."""
    if isinstance(obj, PodDisruptionBudget):
        check_share(obj.spec.min_available, ("spec", "minAvailable"))
        check_share(obj.spec.max_unavailable, ("spec", "maxUnavailable"))
    elif isinstance(obj, WorkloadObject):
        check_range(obj.spec.replicas, ("spec", "replicas"), 0, MAX_REPLICAS)
        for key, strategy in (("strategy", obj.spec.strategy), ("updateStrategy", obj.spec.update_strategy)):
            rolling = strategy.rolling_update
            for field, share in (("maxSurge", rolling.max_surge), ("maxUnavailable", rolling.max_unavailable)):
                check_share(share, ("spec", key, "rollingUpdate", field), over_100=True)


def _pod(document: Document) -> None:
    check_pod_spec(document.view(PodObject).spec, document.data.get("spec") or {}, ("spec",))


def _node(document: Document) -> None:
    node = document.view(Node)
    check_taints(node.spec.taints, ("spec", "taints"))
    check_amounts(node.status.allocatable, ("status", "allocatable"))
    check_amounts(node.status.capacity, ("status", "capacity"))


def check_taints(taints: Sequence[Taint | str], at: FieldPath) -> None:
    seen = set()
    for index, written in enumerate(taints):
        try:
            taint = parse_taint(written) if isinstance(written, str) else written
        except ValueError as error:
            raise Invalid((*at, index), str(error)) from None
        check_key(taint.key, (*at, index))
        check_value(taint.value, (*at, index))
        if (taint.key, taint.effect) in seen:
            raise Invalid((*at, index), "an earlier taint has the same key and effect")
        seen.add((taint.key, taint.effect))


def _node_group(document: Document) -> None:
    spec = document.view(NodeGroupObject).spec
    for field, count in (("count", spec.count), ("minCount", spec.min_count), ("maxCount", spec.max_count)):
        check_range(count, ("spec", field), 0, MAX_NODES)
    if spec.min_count is not None and spec.max_count is not None and spec.min_count > spec.max_count:
        raise Invalid(("spec", "minCount"), "must not be above maxCount")
    for name in spec.size:
        if name not in _NODE_RESOURCES and "/" not in name and not name.startswith("hugepages-"):
            match = closest(name, _NODE_RESOURCES)
            hint = f"did you mean {match}?" if match else "an extended resource has a name like example.com/gpu"
            raise Invalid(("spec", "size", name), f"unknown resource; {hint}")
    if not spec.instance_type and not {"cpu", "memory"} <= spec.size.keys():
        raise Invalid(("spec", "size"), "needs cpu and memory, unless instanceType is set")
    check_amounts(spec.size, ("spec", "size"))
    check_labels(spec.labels, ("spec", "labels"))
    check_taints(spec.taints, ("spec", "taints"))
    check_value(spec.instance_type, ("spec", "instanceType"))
    for index, zone in enumerate(spec.zones):
        check_value(zone, ("spec", "zones", index))


def _budget(document: Document) -> None:
    spec = document.view(PodDisruptionBudget).spec
    if spec.min_available is not None and spec.max_unavailable is not None:
        raise Invalid(("spec", "maxUnavailable"), "cannot be set together with minAvailable")
    check_counts(document.obj)
    check_selector(spec.selector, ("spec", "selector"))


def _priority_class(document: Document) -> None:
    if not document.name.startswith("system-"):
        check_range(document.view(PriorityClass).value, ("value",), -(2**31), 1_000_000_000)


def _runtime_class(document: Document) -> None:
    runtime = document.view(RuntimeClass)
    check_amounts(runtime.overhead.pod_fixed, ("overhead", "podFixed"))
    check_labels(runtime.scheduling.node_selector, ("scheduling", "nodeSelector"))
    for index, toleration in enumerate(runtime.scheduling.tolerations):
        check_toleration(toleration, ("scheduling", "tolerations", index))


def _quota(document: Document) -> None:
    hard = document.view(ResourceQuota).spec.hard
    check_amounts(hard, ("spec", "hard"))
    standard = [side + name for side in ("", "requests.", "limits.") for name in ("cpu", "memory", "ephemeral-storage")]
    for name in hard:
        if (
            name not in standard
            and "/" not in name
            and (match := closest(name, [*standard, "pods"])) not in (None, name)
        ):
            raise Invalid(("spec", "hard", name), f"unknown resource; did you mean {match}?")


def _limit_range(document: Document) -> None:
    for index, item in enumerate(document.view(LimitRange).spec.limits):
        at = ("spec", "limits", index)
        if "/" not in item.type:
            check_choice(item.type, ("Container", "Pod", "PersistentVolumeClaim"), (*at, "type"))
        rising = (("min", item.min), ("defaultRequest", item.default_request), ("default", item.default))
        for position, (field, amounts) in enumerate(rising):
            for above, bounds in (*rising[position + 1 :], ("max", item.max)):
                for name in amounts:
                    if amounts[name] > bounds.get(name, amounts[name]):
                        raise Invalid((*at, field, name), f"must not be above {above}")


def _service(document: Document) -> None:
    check_labels(document.view(Service).spec.selector, ("spec", "selector"))


def _autoscaler(document: Document) -> None:
    spec = document.view(HorizontalPodAutoscaler).spec
    check_range(spec.min_replicas, ("spec", "minReplicas"))
    check_range(spec.max_replicas, ("spec", "maxReplicas"), max(1, spec.min_replicas))


_RULES: dict[str, Callable[[Document], None]] = {
    "Pod": _pod,
    "CronJob": check_cron_job,
    "Node": _node,
    "NodeGroup": _node_group,
    "PodDisruptionBudget": _budget,
    "PriorityClass": _priority_class,
    "RuntimeClass": _runtime_class,
    "ResourceQuota": _quota,
    "LimitRange": _limit_range,
    "PersistentVolumeClaim": check_claim,
    "PersistentVolume": check_volume,
    "Service": _service,
    "HorizontalPodAutoscaler": _autoscaler,
    "KubeSchedulerConfiguration": check_scheduler_configuration,
} | dict.fromkeys(WORKLOAD_KINDS, check_workload)
