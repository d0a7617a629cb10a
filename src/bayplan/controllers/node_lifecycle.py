"""Node taints that follow from a node's state, and how long pods outlast NoExecute ones."""

from functools import lru_cache

from msgspec.structs import replace

from bayplan.cluster.nodes import Mask
from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.kube.meta import Condition
from bayplan.kube.node import Node
from bayplan.kube.taints import CORDON, NOT_READY, OUT_OF_SERVICE, UNREACHABLE, Taint, Toleration

_MACHINE_FAILED = "MachineFailed"


def with_taint(node: Node, taint: Taint) -> Node:
    return replace(node, spec=replace(node.spec, taints=(*without_taint(node, taint).spec.taints, taint)))


def without_taint(node: Node, taint: Taint) -> Node:
    kept = tuple(t for t in node.spec.taints if (t.key, t.effect) != (taint.key, taint.effect))
    return replace(node, spec=replace(node.spec, taints=kept))


def cordoned(node: Node) -> Node:
    return with_taint(replace(node, spec=replace(node.spec, unschedulable=True)), CORDON)


def uncordoned(node: Node) -> Node:
    return without_taint(replace(node, spec=replace(node.spec, unschedulable=False)), CORDON)


def failed(node: Node, *, alone: bool = False) -> Node:
    """Its kubelet has gone silent. The Node object stays until someone deletes it."""
    silent = Condition("Ready", "Unknown", reason=_MACHINE_FAILED * alone)
    return with_condition_taints(replace(node, status=replace(node.status, conditions=(silent,))))


def failed_alone(node: Node) -> bool:
    """Whether the fault is known to be the machine's, and not its zone's."""
    return any(condition.reason == _MACHINE_FAILED for condition in node.status.conditions)


def with_condition_taints(node: Node) -> Node:
    key = {"False": NOT_READY, "Unknown": UNREACHABLE}.get(node.readiness)
    return with_taint(with_taint(node, Taint(key, "NoSchedule")), Taint(key, "NoExecute")) if key else node


def down(cluster: Cluster) -> Mask:
    """The nodes that neither start pods nor finish deleting them."""
    return cluster.nodes.column("down", lambda node: node.readiness == "Unknown" or None).present


def out_of_service(node: Node) -> bool:
    """The operator vouches that it is off, so its terminating pods are removed by force."""
    return any(taint.key == OUT_OF_SERVICE for taint in node.spec.taints)


def evicting(cluster: Cluster) -> Mask:
    column = cluster.nodes.column("evicting", lambda n: any(t.effect == "NoExecute" for t in n.spec.taints) or None)
    return column.present


def toleration_seconds(pod: Pod, node: Node) -> float | None:
    """Seconds until the node's NoExecute taints evict this pod; None for never."""
    return _seconds_tolerated(pod.cls.spec.tolerations, node.spec.taints)


@lru_cache(maxsize=1024)
def _seconds_tolerated(tolerations: tuple[Toleration, ...], taints: tuple[Taint, ...]) -> float | None:
    waits = []
    for taint in taints:
        if taint.effect == "NoExecute":
            toleration = next((t for t in tolerations if t.tolerates(taint)), None)
            if toleration is None:
                return 0
            if toleration.toleration_seconds is not None:
                waits.append(max(toleration.toleration_seconds, 0))
    return min(waits, default=None)
