"""Nodes, and the NodeGroup that describes many at once."""

import msgspec
from msgspec.structs import replace

from bayplan.kube.meta import Condition, Labels, Model, Object, ObjectMeta, find_condition
from bayplan.kube.quantity import Quantity, ResourceList, parse_quantity
from bayplan.kube.taints import Taint, parse_taint

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
LEGACY_ZONE = "failure-domain.beta.kubernetes.io/zone"
LEGACY_REGION = "failure-domain.beta.kubernetes.io/region"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
LEGACY_INSTANCE_TYPE = "beta.kubernetes.io/instance-type"
ZONE_LABELS = (ZONE, LEGACY_ZONE)
NODE_GROUP = "bayplan/node-group"
_NAME_LABELS = ("/hostname", "/node", "/nodename", "/nodeid")


class NodeSpec(Model, frozen=True):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()
    provider_id: str = msgspec.field(default="", name="providerID")
    pod_cidr: str = msgspec.field(default="", name="podCIDR")
    pod_cidrs: tuple[str, ...] = msgspec.field(default=(), name="podCIDRs")


class Image(Model, frozen=True):
    names: tuple[str, ...] = ()
    size_bytes: int = 0


class NodeInfo(Model, frozen=True):
    kubelet_version: str = ""


class NodeStatus(Model, frozen=True):
    capacity: ResourceList = {}
    allocatable: ResourceList = {}
    conditions: tuple[Condition, ...] = ()
    images: tuple[Image, ...] = ()
    node_info: NodeInfo = NodeInfo()


class Node(Object, frozen=True):
    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def labels(self) -> Labels:
        return self.metadata.labels

    @property
    def allocatable(self) -> ResourceList:
        return self.status.allocatable or self.status.capacity

    @property
    def capacity(self) -> ResourceList:
        return self.status.capacity or self.status.allocatable

    @property
    def zone(self) -> str:
        """Empty if it has none. The scheduler's plugins read the labels themselves, as upstream's do."""
        labels = self.metadata.labels
        return labels.get(ZONE) or labels.get(LEGACY_ZONE, "")

    @property
    def instance_type(self) -> str:
        return self.labels.get(INSTANCE_TYPE) or self.labels.get(LEGACY_INSTANCE_TYPE, "")

    @property
    def readiness(self) -> str:
        """`True`, `False`, or `Unknown` when the kubelet is silent. A node that reports nothing is ready."""
        condition = find_condition(self.status.conditions, "Ready")
        return condition.status if condition else "True"

    def with_labels(self, labels: Labels) -> "Node":
        return replace(self, metadata=replace(self.metadata, labels=labels))

    def renamed(self, name: str) -> "Node":
        """The labels in which drivers repeat a node's name follow it."""
        own = [key for key, value in self.labels.items() if value == self.name and key.endswith(_NAME_LABELS)]
        labels = self.labels | dict.fromkeys([*own, HOSTNAME], name)
        return replace(self, metadata=replace(self.metadata, name=name, labels=labels))


class NodeGroupSpec(Model, frozen=True, forbid_unknown_fields=True):
    count: int = 1
    size: ResourceList = {}  # what pods may use on each node: its allocatable
    instance_type: str = ""
    zones: tuple[str, ...] = ()
    labels: Labels = {}
    taints: tuple[Taint | str, ...] = ()
    min_count: int | None = None
    max_count: int | None = None


class NodeGroupObject(Object, frozen=True):
    spec: NodeGroupSpec = NodeGroupSpec()

    def node(self, name: str = "", zone: str = "") -> Node:
        spec = self.spec
        labels = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", NODE_GROUP: self.metadata.name}
        if zone:
            labels[ZONE] = zone
        if spec.instance_type:
            labels[INSTANCE_TYPE] = spec.instance_type
        return Node(
            metadata=ObjectMeta(name=name, labels=labels | spec.labels | {HOSTNAME: name}),
            spec=NodeSpec(taints=tuple(parse_taint(t) if isinstance(t, str) else t for t in spec.taints)),
            status=NodeStatus(allocatable=_DEFAULT_SIZE | dict(spec.size)),
        )


# The kubelet's default pod limit, and a disk that a sketch need not spell out.
_DEFAULT_SIZE: dict[str, Quantity] = {"pods": parse_quantity(110), "ephemeral-storage": parse_quantity("100Gi")}
