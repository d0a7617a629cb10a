"""Whether a custom resource that no platform models could bear on placement."""

import re
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from bayplan.cluster.state import Cluster
from bayplan.kube.coverage import NONE, SIMULATED, Coverage, unknown
from bayplan.kube.diff import Diff
from bayplan.kube.document import Document
from bayplan.kube.kinds import ObjectId, referenced
from bayplan.kube.meta import value_at
from bayplan.kube.traits import traits_of
from bayplan.simulation.operators import operator_of

_HELP = "Check what its operator will do. To plan its pods, describe the kind in a WorkloadKind, and add that with -c."
_NOT_UNDERSTOOD = unknown(
    "what its operator does with that is not known", "Check whether it adds, moves or replaces pods."
)
_POD_FIELDS = re.compile(
    r"(\w*R|r)eplica(s|Count)|instances|containers|image|podTemplate|podSpec|nodeSets|scaleTargetRef"
    r"|tolerations|taints|affinity|topologySpreadConstraints|instanceTypes?"
)
_NAMED_BY_USERS = ("labels", "annotations", "matchLabels", "data", "status")
_INSTALLS = {"chart", "chartRef", "source", "sources", "sourceRef", "generators"}
# Kinds and groups that act on pods or nodes without describing any.
_ACTS_ON_PODS = re.compile(
    r"Node(Class|Config|Group|Pool|Template)|Machine|Kubelet|ComputeClass|Quota|gatekeeper|kueue|volcano"
)


class CustomKinds:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def coverage(self, diff: Diff, document: Document) -> Coverage:
        if operator := operator_of(self._cluster, document.kind):
            return _of_known_kind(diff, operator.coverage(document))
        versions = [each for each in (diff.before, diff.after) if each]
        if self._owns_pods(document):
            return {"": unknown("it owns pods, and its operator is not simulated", _HELP)}
        if any(_describes_pods(each.data) or _targets_workload(each) for each in versions):
            return {"": unknown("its operator may make or change pods", _HELP)}
        if any(isinstance(spec := each.data.get("spec"), dict) and _INSTALLS & spec.keys() for each in versions):
            return {
                "": unknown("it installs manifests that are not in this plan", "Render them, and add them with -f.")
            }
        if _ACTS_ON_PODS.search(document.kind):
            return {"": unknown("its controller may change which pods are admitted or which nodes exist")}
        return {"": NONE}

    def _owns_pods(self, document: Document) -> bool:
        if document.obj.metadata.namespace:
            return document.id in self._owners
        return any((owner.kind, owner.name) == (document.kind, document.name) for owner in self._owners)

    @cached_property
    def _owners(self) -> set[ObjectId]:
        """Every object from which owner references lead down to a workload."""
        cluster = self._cluster
        owners = {workload.id for workload in cluster.workloads.values()}
        owned = [workload.document for workload in cluster.workloads.values()]
        owned += [cluster.objects.get(owner.kind, owner.ref) for owner in owners]
        while owned:
            if child := owned.pop():
                found = {referenced(each, child.namespace) for each in child.obj.metadata.owner_references} - owners
                owners |= found
                owned += [cluster.objects.get(owner.kind, owner.ref) for owner in found]
        return owners


def _of_known_kind(diff: Diff, understood: Coverage) -> Coverage:
    """Any other field may replace running pods. Of a new object, only those that describe pods are in doubt."""
    if diff.action == "delete":
        return {"": SIMULATED}
    if diff.action == "update":
        return {"": SIMULATED, "spec": _NOT_UNDERSTOOD, **understood}
    doubtful = {}
    for field in diff.fields:
        steps = [step for step in field if isinstance(step, str)]
        for depth, step in enumerate(steps):
            path = ".".join(steps[: depth + 1])
            is_understood = any(
                fnmatchcase(f"{path}.", f"{each}.*") or each.startswith(f"{path}.") for each in understood
            )
            if step in _NAMED_BY_USERS:
                break
            if not is_understood and (step in ("resources", "nodeSelector") or _POD_FIELDS.fullmatch(step)):
                doubtful[path] = _NOT_UNDERSTOOD
    return {"": SIMULATED, **doubtful, **understood}


def _describes_pods(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_describes_pods, value))
    if not isinstance(value, dict):
        return False
    for key, item in value.items():
        amounts = (
            key == "resources" and isinstance(item, dict) and item.keys() & {"requests", "limits", "cpu", "memory"}
        )
        node_labels = (
            key == "nodeSelector" and isinstance(item, dict) and all(isinstance(v, str) for v in item.values())
        )
        if amounts or node_labels or _POD_FIELDS.fullmatch(key):
            return True
        if key not in _NAMED_BY_USERS and _describes_pods(item):
            return True
    return False


def _targets_workload(document: Document) -> bool:
    return traits_of(str(value_at(document.data, ("spec", "targetRef", "kind")))).simulated
