"""What node autoscalers decide, as data for findings and fixes."""

from typing import Literal, NamedTuple

from bayplan.cluster.pods import Pod
from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath


class Origin(NamedTuple):
    """Where a setting is written."""

    document: Document | None = None
    field: FieldPath = ()


class Launched(NamedTuple):
    """Nodes that were added for pending pods. One goes in the step's log for each scale-up."""

    autoscaler: str
    group: str  # a reference
    nodes: tuple[str, ...]
    owners: tuple[str, ...]  # the workloads whose pods went there
    doubt: str  # why the autoscaler may not be allowed to; empty if it is


class Hold(NamedTuple):
    """One reason why a pending pod gets no node."""

    cause: Literal["stopped", "limit", "overdue", "expendable", "zone", "unfit"]
    text: str
    origin: Origin = Origin()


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
