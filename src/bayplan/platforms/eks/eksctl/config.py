"""The fields of a ClusterConfig that bear on placement."""

import re
from typing import Annotated, Any, Literal

import msgspec

from bayplan.kube.meta import FieldPath, Labels, Model
from bayplan.kube.quantity import ResourceList
from bayplan.kube.taints import Taint
from bayplan.kube.validation.objects import MAX_NODES
from bayplan.platforms.eks.fargate_profiles import ProfileSelector

_Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_NODES)]
_Share = Annotated[int, msgspec.Meta(ge=1, le=100)]
_Name = Annotated[str, msgspec.Meta(min_length=1)]


class UpdateConfig(Model, frozen=True):
    max_unavailable: _Share | None = None
    max_unavailable_percentage: _Share | None = None


class InstanceSelector(Model, frozen=True):
    vcpus: int = msgspec.field(default=0, name="vCPUs")
    memory: str | float = ""
    gpus: int | None = None
    cpu_architecture: Literal["x86_64", "amd64", "arm64"] = "x86_64"
    neuron_devices: int | None = msgspec.field(default=None, name="neuron_devices")
    allow: str = ""
    deny: str = ""


class Distribution(Model, frozen=True):
    instance_types: tuple[str, ...] = ()


class KubeletConfig(Model, frozen=True):
    max_pods: _Count = 0
    kube_reserved: ResourceList = {}
    system_reserved: ResourceList = {}
    eviction_hard: dict[str, str] = {}


class Bottlerocket(Model, frozen=True):
    settings: dict[str, Any] = {}


class NodeGroupConfig(Model, frozen=True):
    name: _Name
    instance_type: str = ""
    instance_types: tuple[str, ...] = ()
    instances_distribution: Distribution = Distribution()
    instance_selector: InstanceSelector = InstanceSelector()
    ami: str = ""
    ami_family: str = "AmazonLinux2023"
    release_version: str = ""
    launch_template: dict[str, Any] = {}
    override_bootstrap_command: str = ""
    volume_size: Annotated[int, msgspec.Meta(ge=1, le=65536)] = 80
    additional_volumes: tuple[Any, ...] = ()
    availability_zones: tuple[str, ...] = ()
    local_zones: tuple[str, ...] = ()
    subnets: tuple[str, ...] = ()
    private_networking: bool = False
    labels: Labels = {}
    taints: tuple[Taint, ...] | dict[str, str] = ()
    max_pods_per_node: _Count = 0
    kubelet_extra_config: KubeletConfig = KubeletConfig()
    bottlerocket: Bottlerocket = Bottlerocket()
    min_size: _Count | None = None
    max_size: _Count | None = None
    desired_capacity: _Count | None = None
    spot: bool = False
    update_config: UpdateConfig = UpdateConfig()

    @property
    def custom_image(self) -> bool:
        return self.ami.startswith("ami-")

    @property
    def count(self) -> int:
        given = self.min_size if self.desired_capacity is None else self.desired_capacity
        return min(2, self.max_size or 2) if given is None else given


class FargateProfile(Model, frozen=True):
    name: _Name
    selectors: Annotated[tuple[ProfileSelector, ...], msgspec.Meta(min_length=1, max_length=5)]


class Addon(Model, frozen=True):
    name: str
    configuration_values: str = ""


class SubnetSpec(Model, frozen=True):
    id: str = ""
    az: str = ""


class Subnets(Model, frozen=True):
    private: dict[str, SubnetSpec] = {}
    public: dict[str, SubnetSpec] = {}


class Vpc(Model, frozen=True):
    subnets: Subnets = Subnets()


class Metadata(Model, frozen=True):
    name: _Name
    region: str = ""
    version: str | float = ""


class NetworkConfig(Model, frozen=True):
    ip_family: str = "IPv4"


class AddonsConfig(Model, frozen=True):
    disable_default_addons: bool = False


class AutoMode(Model, frozen=True):
    enabled: bool = False


class ClusterConfig(Model, frozen=True):
    metadata: Metadata
    availability_zones: tuple[str, ...] = ()
    vpc: Vpc = Vpc()
    node_groups: tuple[NodeGroupConfig, ...] = ()
    managed_node_groups: tuple[NodeGroupConfig, ...] = ()
    fargate_profiles: tuple[FargateProfile, ...] = ()
    addons: tuple[Addon, ...] = ()
    addons_config: AddonsConfig = AddonsConfig()
    kubernetes_network_config: NetworkConfig = NetworkConfig()
    remote_network_config: dict[str, Any] = {}
    auto_mode_config: AutoMode = AutoMode()

    @property
    def ipv6(self) -> bool:
        return self.kubernetes_network_config.ip_family.lower() == "ipv6"

    @property
    def minor(self) -> int:
        """Of its Kubernetes version; 0 for none, or for one such as `auto`."""
        match = re.fullmatch(r"1\.(\d\d)", str(self.metadata.version))
        return int(match[1]) if match else 0

    def groups(self) -> list[tuple[FieldPath, NodeGroupConfig]]:
        """Each with the place where it is written."""
        kinds = (("nodeGroups", self.node_groups), ("managedNodeGroups", self.managed_node_groups))
        return [((key, index), group) for key, groups in kinds for index, group in enumerate(groups)]
