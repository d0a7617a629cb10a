"""What node autoscalers decide, as data for findings and fixes."""

from typing import Literal, NamedTuple

from bayplan.cluster.memory import Slot
from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document, Origin
from bayplan.kube.meta import FieldPath
from bayplan.kube.node import Node

LAUNCHED: Slot[dict[str, "Launched"]] = Slot()


class Launched(NamedTuple):
    """The nodes that were added to a group for pending pods, from the start of the plan."""

    autoscaler: str
    group: str  # a reference
    doubt: str  # why the autoscaler may not be allowed to; empty if it is
    nodes: tuple[Node, ...] = ()
    owners: tuple[str, ...] = ()  # the workloads whose pods went there
    pods: int = 0
    gap: str = ""  # what the plan says was estimated


def launched(cluster: Cluster) -> dict[str, Launched]:
    """By group. Do not change it, since forks share it."""
    return cluster.platform_state.get(LAUNCHED, {})


class Hold(NamedTuple):
    """One reason why a pending pod gets no node."""

    cause: Literal["stopped", "limit", "overdue", "expendable", "zone", "unfit"]
    text: str
    origin: Origin = Origin()
    help: str = ""  # where the usual advice for the cause would mislead


BlockRule = Literal[
    "node-annotation",
    "min-replicas",
    "on-completion",
    "no-controller",
    "custom-controller",
    "system-pod",
    "young-system-pod",
    "not-safe-to-evict",
    "do-not-disrupt",
    "local-storage",
    "budget",
    "fits-nowhere",
]


class Blocker(NamedTuple):
    """What keeps a node. The pod's workload is `pod.cls.owner`."""

    rule: BlockRule
    pod: Pod | None  # None when it is the node itself
    text: str  # of the pod or the node: "has no controller"
    field: FieldPath = ()  # in the pod, or its template
    volumes: tuple[str, ...] = ()  # for local-storage
    budget: Document | None = None

    def __str__(self) -> str:
        return f"pod {self.pod.cls.namespace}/{self.pod.name} {self.text}" if self.pod else f"the node {self.text}"
