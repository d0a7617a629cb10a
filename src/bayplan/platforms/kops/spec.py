"""kOps' Cluster and InstanceGroup."""

from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from bayplan.kube.document import Document
from bayplan.kube.meta import Labels, Model
from bayplan.kube.quantity import ResourceList
from bayplan.kube.validation.basics import Invalid, check_labels, check_share
from bayplan.kube.validation.objects import MAX_NODES, check_taints
from bayplan.platforms.fields import decode_at, release_of
from bayplan.platforms.kops.kinds import CLUSTER_KINDS, GROUP_KINDS

Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_NODES)]


class Kubelet(Model, frozen=True):
    max_pods: Count | None = None
    kube_reserved: ResourceList = {}
    system_reserved: ResourceList = {}
    eviction_hard: str | None = None
    node_labels: Labels = {}
    taints: tuple[str, ...] = ()

    def under(self, other: "Kubelet") -> "Kubelet":
        """Maps merge by key, and taints as a union."""
        return Kubelet(
            self.max_pods if other.max_pods is None else other.max_pods,
            {**self.kube_reserved, **other.kube_reserved},
            {**self.system_reserved, **other.system_reserved},
            self.eviction_hard if other.eviction_hard is None else other.eviction_hard,
            self.node_labels | other.node_labels,
            self.taints + other.taints,
        )


class RollingUpdate(Model, frozen=True):
    max_surge: int | str | None = None
    max_unavailable: int | str | None = None
    drain_and_terminate: bool | None = None

    def under(self, other: "RollingUpdate") -> "RollingUpdate":
        return replace(self, **{name: value for name, value in asdict(other).items() if value is not None})


class Feature(Model, frozen=True):
    enabled: bool = False


class Containerd(Model, frozen=True):
    nvidia_gpu: Feature = msgspec.field(default=Feature(), name="nvidiaGPU")
    gvisor: Feature = Feature()


class Subnet(Model, frozen=True):
    name: str = ""
    zone: str = ""
    type: str = ""


class Cilium(Model, frozen=True):
    ipam: str = ""


class Calico(Model, frozen=True):
    typha_replicas: Count = 0


class Networking(Model, frozen=True):
    calico: Calico | None = None
    canal: Calico | None = None
    cilium: Cilium = Cilium()
    amazonvpc: Model | None = None
    subnets: tuple[Subnet, ...] = ()  # v1alpha3 moved them here

    @property
    def uses_enis(self) -> bool:
        return self.amazonvpc is not None or self.cilium.ipam == "eni"


class ClusterSpec(Model, frozen=True):
    cloud_provider: str | dict[str, Model] = "aws"  # in v1alpha3, the name is the only key
    containerd: Containerd = Containerd()
    kubernetes_version: str | float = ""
    subnets: tuple[Subnet, ...] = ()
    networking: Networking = Networking()
    kubelet: Kubelet = Kubelet()
    master_kubelet: Kubelet = Kubelet()
    control_plane_kubelet: Kubelet = Kubelet()
    rolling_update: RollingUpdate = RollingUpdate()

    @property
    def cloud(self) -> str:
        return self.cloud_provider if isinstance(self.cloud_provider, str) else next(iter(self.cloud_provider), "aws")

    @property
    def release(self) -> tuple[int, int] | None:
        return release_of(str(self.kubernetes_version).rstrip("/").rpartition("/")[2])  # it may be a URL


class MixedInstances(Model, frozen=True):
    instances: tuple[str, ...] = ()


class InstanceGroupSpec(Model, frozen=True):
    role: Literal["Master", "ControlPlane", "Node", "APIServer", "Bastion"]
    manager: str = ""
    machine_type: str = ""
    mixed_instances_policy: MixedInstances = MixedInstances()
    min_size: Count | None = None
    max_size: Count | None = None
    subnets: tuple[str, ...] = ()
    zones: tuple[str, ...] = ()
    node_labels: Labels = {}
    taints: tuple[str, ...] = ()
    kubelet: Kubelet = Kubelet()
    containerd: Containerd = Containerd()
    root_volume_size: Count | None = None
    rolling_update: RollingUpdate = RollingUpdate()

    @property
    def control_plane(self) -> bool:
        return self.role in ("Master", "ControlPlane")

    @property
    def bounds(self) -> tuple[int, int]:
        default = 2 if self.role == "Node" else 1
        least = self.min_size
        if least is None and self.manager == "Karpenter":
            least = 0
        elif least is None:
            least = default if self.max_size is None else min(default, self.max_size)
        return least, max(default, least) if self.max_size is None else self.max_size


class InstanceGroup(NamedTuple):
    document: Document
    spec: InstanceGroupSpec


class KopsCluster(NamedTuple):
    """One cluster's files."""

    document: Document | None
    spec: ClusterSpec
    groups: dict[str, InstanceGroup]  # those that give nodes, in the order of a rolling update


def read_cluster(documents: Iterable[Document]) -> KopsCluster:
    """Of an object given twice, the later wins."""
    given = list(documents)
    clusters = list({d.name: d for d in given if d.kind in CLUSTER_KINDS}.values())
    if len(clusters) > 1:
        raise clusters[1].error(f"a plan is for one cluster, and the input has the kOps cluster {clusters[0].name} too")
    document = next(iter(clusters), None)
    spec = decode_at(document, "spec", ClusterSpec, check_metadata=True)
    groups = [_group(d) for d in {d.name: d for d in given if d.kind in GROUP_KINDS}.values()]
    groups.sort(key=lambda group: (not group.spec.control_plane, group.spec.role == "Node", group.document.name))
    if document:
        _check(document, InstanceGroupSpec("Node", kubelet=spec.kubelet, rolling_update=spec.rolling_update))
    named = {group.document.name: group for group in groups if group.spec.role != "Bastion"}
    return KopsCluster(document, spec, named)


def _group(document: Document) -> InstanceGroup:
    spec = decode_at(document, "spec", InstanceGroupSpec)
    _check(document, spec)
    if spec.bounds[0] > spec.bounds[1]:
        raise document.error("must be at least minSize", ("spec", "maxSize"))
    return InstanceGroup(document, spec)


def _check(document: Document, spec: InstanceGroupSpec) -> None:
    try:
        check_labels(spec.node_labels, ("spec", "nodeLabels"))
        check_taints(spec.taints, ("spec", "taints"))
        check_taints(spec.kubelet.taints, ("spec", "kubelet", "taints"))
        check_share(spec.rolling_update.max_surge, ("spec", "rollingUpdate", "maxSurge"), over_100=True)
        check_share(spec.rolling_update.max_unavailable, ("spec", "rollingUpdate", "maxUnavailable"))
    except Invalid as invalid:
        raise document.error(invalid.cause, invalid.field) from None
