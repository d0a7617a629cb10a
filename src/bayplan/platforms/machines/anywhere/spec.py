"""A Cluster object together with the objects that it refers to."""

from dataclasses import dataclass
from typing import Annotated

import msgspec

from bayplan.kube.document import Document
from bayplan.kube.meta import Labels, Model
from bayplan.kube.selectors import equal_to
from bayplan.kube.taints import Taint
from bayplan.platforms.fields import Field, decode_at, release_of, spec_of
from bayplan.platforms.machines.cluster_api.types import Count, Ref
from bayplan.platforms.machines.hardware import Affinity, HardwareAffinity
from bayplan.platforms.machines.model import CONTROL_PLANE
from bayplan.platforms.machines.objects import ANYWHERE, ANYWHERE_CLUSTER, MachineObjects

CONTROL_PLANE_FIELD = "controlPlaneConfiguration"
WORKERS_FIELD = "workerNodeGroupConfigurations"
Amount = Annotated[int, msgspec.Meta(ge=0, le=2**31)]


class RollingUpdate(Model, frozen=True):
    max_surge: int = 0
    max_unavailable: int = 0


class RolloutStrategy(Model, frozen=True):
    type: str = ""
    rolling_update: RollingUpdate | None = None


class Autoscaling(Model, frozen=True):
    min_count: Count = 0
    max_count: Count = 0


class KubeletConfiguration(Model, frozen=True):
    max_pods: Amount = 0


class GroupSpec(Model, frozen=True):
    name: str = ""
    count: Count | None = None
    machine_group_ref: Ref = Ref()
    labels: Labels = {}
    taints: tuple[Taint, ...] = ()
    kubernetes_version: str | float = ""
    upgrade_rollout_strategy: RolloutStrategy | None = None
    autoscaling_configuration: Autoscaling | None = None
    kubelet_configuration: KubeletConfiguration = KubeletConfiguration()


class ClusterSpec(Model, frozen=True):
    control_plane_configuration: GroupSpec
    kubernetes_version: str | float = ""
    eksa_version: str = ""
    worker_node_group_configurations: tuple[GroupSpec, ...] = ()
    external_etcd_configuration: GroupSpec | None = None
    datacenter_ref: Ref = Ref()
    management_cluster: Ref = Ref()
    identity_provider_refs: tuple[Ref, ...] = ()


class MachineConfig(Model, frozen=True):
    num_cpus: Amount = msgspec.field(default=0, name="numCPUs")
    memory_mib: Amount = msgspec.field(default=0, name="memoryMiB")


class TinkerbellConfig(Model, frozen=True):
    hardware_selector: Labels = {}
    hardware_affinity: HardwareAffinity | None = None
    os_family: str = ""
    template_ref: Ref = Ref()

    @property
    def affinity(self) -> Affinity | None:
        if self.hardware_affinity:
            return self.hardware_affinity.compiled()
        return Affinity((equal_to(self.hardware_selector),)) if self.hardware_selector else None


@dataclass(frozen=True)
class Member:
    """The control plane or one worker group."""

    name: str
    spec: GroupSpec
    field: Field
    config: Document | None

    @property
    def control_plane(self) -> bool:
        return self.field.path[-1] == CONTROL_PLANE_FIELD

    @property
    def count(self) -> int:
        if self.spec.count is not None:
            return self.spec.count
        return self.spec.autoscaling_configuration.min_count if self.spec.autoscaling_configuration else 1

    @property
    def strategy_type(self) -> str:
        return self.spec.upgrade_rollout_strategy.type if self.spec.upgrade_rollout_strategy else "RollingUpdate"

    @property
    def tinkerbell(self) -> TinkerbellConfig:
        return decode_at(self.config, "spec", TinkerbellConfig, check_metadata=True)

    @property
    def virtual(self) -> MachineConfig:
        return decode_at(self.config, "spec", MachineConfig, check_metadata=True)


@dataclass(frozen=True)
class Spec:
    document: Document
    typed: ClusterSpec
    objects: MachineObjects

    @property
    def field(self) -> Field:
        return spec_of(self.document)

    @property
    def version(self) -> str:
        return version_text(self.typed.kubernetes_version)

    @property
    def release(self) -> tuple[int, int] | None:
        """Of EKS Anywhere itself, if the spec says."""
        return release_of(self.typed.eksa_version)

    @property
    def bare_metal(self) -> bool:
        refs = (self.typed.datacenter_ref, self.typed.control_plane_configuration.machine_group_ref)
        return any(ref.kind.startswith("Tinkerbell") for ref in refs)

    @property
    def paused(self) -> bool:
        return self.document.obj.metadata.annotations.get("anywhere.eks.amazonaws.com/paused") == "true"

    @property
    def self_managed(self) -> bool:
        return self.typed.management_cluster.name in ("", self.document.name)

    @property
    def datacenter(self) -> Document | None:
        return self.find(self.typed.datacenter_ref)

    @property
    def control_plane(self) -> Member:
        spec = self.typed.control_plane_configuration
        return Member(CONTROL_PLANE, spec, self.field.at(CONTROL_PLANE_FIELD), self.find(spec.machine_group_ref))

    @property
    def workers(self) -> list[Member]:
        return [
            Member(spec.name or f"md-{i}", spec, self.field.at(WORKERS_FIELD, i), self.find(spec.machine_group_ref))
            for i, spec in enumerate(self.typed.worker_node_group_configurations)
        ]

    @property
    def members(self) -> list[Member]:
        return [self.control_plane, *self.workers]

    @property
    def parts(self) -> list[Document]:
        """Every object that it is made of."""
        refs = [*self.typed.identity_provider_refs, *(member.tinkerbell.template_ref for member in self.members)]
        found = [self.document, self.datacenter, *(member.config for member in self.members), *map(self.find, refs)]
        return list(dict.fromkeys(filter(None, found)))

    def version_of(self, member: Member) -> str:
        return version_text(member.spec.kubernetes_version) or self.version

    def image_of(self, member: Member) -> Field | None:
        """The osImageURL in force. A template of the user's own names its image itself."""
        if self.find(member.tinkerbell.template_ref):
            return None
        fields = (spec_of(document).at("osImageURL") for document in (member.config, self.datacenter) if document)
        return next((field for field in fields if field.value), None)

    def find(self, ref: Ref) -> Document | None:
        return self.objects.named(ref.kind + ANYWHERE, ref.name, self.document)


def specs(objects: MachineObjects) -> dict[str, Spec]:
    """By cluster name."""
    return {d.name: Spec(d, decode_at(d, "spec", ClusterSpec), objects) for d in objects.all(ANYWHERE_CLUSTER)}


def version_text(written: str | float) -> str:
    """Unquoted, 1.30 is the number 1.3."""
    return written if isinstance(written, str) else f"{written:.2f}"
