"""The AWS resources that bear on placement: the attributes that are read, and what a change to each amounts to."""

from typing import Annotated, Any

import msgspec

from bayplan.kube.coverage import NONE, SIMULATED, Coverage, fields, unknown
from bayplan.kube.meta import Labels
from bayplan.kube.validation.objects import MAX_NODES
from bayplan.platforms.eks.fargate_profiles import ProfileSelector
from bayplan.platforms.iac.spelling import USERS_KEYS, snake_case

CLUSTER = "aws_eks_cluster"
NODE_GROUP = "aws_eks_node_group"
AUTO_SCALING_GROUP = "aws_autoscaling_group"
TEMPLATE = "aws_launch_template"
ADDON = "aws_eks_addon"
FARGATE_PROFILE = "aws_eks_fargate_profile"
SUBNET = "aws_subnet"
GROUPS = (NODE_GROUP, AUTO_SCALING_GROUP)

# Terraform writes each of these as a list of one.
LONE_BLOCKS = frozenset(
    {"scaling_config", "update_config", "launch_template", "launch_template_specification", "mixed_instances_policy"}
    | {"instance_refresh", "preferences", "ebs", "kubernetes_network_config", "compute_config"}
)
_SINGULAR = {"taints": "taint", "selectors": "selector", "overrides": "override", "tags": "tag"}
_Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_NODES)]


def from_camel_case(value: Any) -> Any:
    """Pulumi and the AWS command line have the same attributes in camel case, with repeated blocks in the plural."""
    if isinstance(value, list):
        return [from_camel_case(item) for item in value]
    if not isinstance(value, dict):
        return value
    found = {}
    for key, item in value.items():
        name = snake_case(key)
        if name in USERS_KEYS and not isinstance(item, list):
            found[name] = item
        else:
            found[_SINGULAR.get(name, name)] = from_camel_case(item)
    return found


class _Block(msgspec.Struct, frozen=True):
    pass


class Scaling(_Block, frozen=True):
    desired_size: _Count | None = None
    min_size: _Count | None = None
    max_size: _Count | None = None


class _UpdateConfig(_Block, frozen=True):
    max_unavailable: int = 0
    max_unavailable_percentage: int = 0


class _Taint(_Block, frozen=True):
    key: str = ""
    value: str = ""
    effect: str = ""


class NodeGroup(_Block, frozen=True):
    node_group_name: str = ""
    node_group_name_prefix: str = ""
    instance_types: tuple[str, ...] = ()
    ami_type: str = ""
    capacity_type: str = "ON_DEMAND"
    disk_size: int = 0
    subnet_ids: tuple[str, ...] = ()
    labels: Labels = {}
    taint: tuple[_Taint, ...] = ()
    scaling_config: Scaling = Scaling()
    update_config: _UpdateConfig = _UpdateConfig()
    force_update_version: bool = False


class _Override(_Block, frozen=True):
    instance_type: str = ""


class _MixedTemplate(_Block, frozen=True):
    override: tuple[_Override, ...] = ()


class _MixedPolicy(_Block, frozen=True):
    launch_template: _MixedTemplate = _MixedTemplate()


class Preferences(_Block, frozen=True):
    min_healthy_percentage: Annotated[int, msgspec.Meta(ge=0, le=100)] = 90
    max_healthy_percentage: Annotated[int, msgspec.Meta(ge=0, le=200)] = 100


class InstanceRefresh(_Block, frozen=True):
    preferences: Preferences = Preferences()
    triggers: tuple[str, ...] = ()


class _Tag(_Block, frozen=True):
    key: str = ""
    value: str = ""


class AutoScalingGroup(_Block, frozen=True):
    name: str = ""
    name_prefix: str = ""
    desired_capacity: _Count | None = None
    min_size: _Count | None = None
    max_size: _Count | None = None
    vpc_zone_identifier: tuple[str, ...] = ()
    mixed_instances_policy: _MixedPolicy = _MixedPolicy()
    instance_refresh: InstanceRefresh | None = None
    tag: tuple[_Tag, ...] = ()


class _Ebs(_Block, frozen=True):
    volume_size: int = 0


class _Device(_Block, frozen=True):
    device_name: str = ""
    ebs: _Ebs = _Ebs()


class LaunchTemplate(_Block, frozen=True):
    instance_type: str = ""
    image_id: str = ""
    block_device_mappings: tuple[_Device, ...] = ()


class Addon(_Block, frozen=True):
    addon_name: str = ""
    configuration_values: str = ""
    preserve: bool = False


class FargateProfile(_Block, frozen=True):
    fargate_profile_name: str = ""
    selector: tuple[ProfileSelector, ...] = ()


class Subnet(_Block, frozen=True):
    id: str = ""
    availability_zone: str = ""
    cidr_block: str = ""
    vpc_id: str = ""
    map_public_ip_on_launch: bool = False
    tags: Labels = {}


class _NetworkConfig(_Block, frozen=True):
    ip_family: str = ""


class _ComputeConfig(_Block, frozen=True):
    enabled: bool = False


class Cluster(_Block, frozen=True):
    bootstrap_self_managed_addons: bool = True
    kubernetes_network_config: _NetworkConfig = _NetworkConfig()
    compute_config: _ComputeConfig = _ComputeConfig()


_CHECK = "Check what it does to the nodes some other way, and accept it with a Waiver."
_ANY = {
    "": unknown("bayplan does not know what it does", _CHECK),
    **fields(NONE, "id arn region status tags tags_all timeouts created_at modified_at"),
}
COVERAGE: dict[str, Coverage] = {
    NODE_GROUP: {
        **_ANY,
        **fields(SIMULATED, "instance_types ami_type capacity_type disk_size subnet_ids labels taint"),
        **fields(SIMULATED, "version release_version launch_template"),
        **fields(SIMULATED, "desired_size min_size max_size", under="scaling_config"),
        **fields(NONE, "cluster_name node_group_name node_group_name_prefix node_role_arn remote_access resources"),
        **fields(NONE, "update_config node_repair_config force_update_version"),
    },
    AUTO_SCALING_GROUP: {
        **_ANY,
        **fields(SIMULATED, "desired_capacity min_size max_size vpc_zone_identifier launch_template"),
        **fields(SIMULATED, "mixed_instances_policy.launch_template launch_configuration"),
        "mixed_instances_policy.launch_template.override.instance_requirements": _ANY[""],
        **fields(NONE, "mixed_instances_policy.instances_distribution name name_prefix tag instance_refresh"),
        **fields(NONE, "availability_zones health_check_* default_* *_metrics metrics_granularity wait_for_* force_*"),
        **fields(NONE, "target_group_arns load_balancers traffic_source* service_linked_role_arn capacity_rebalance"),
        **fields(NONE, "predicted_capacity warm_pool_size min_elb_capacity ignore_failed_scaling_activities"),
    },
    TEMPLATE: {
        **_ANY,
        **fields(SIMULATED, "user_data instance_type image_id block_device_mappings.ebs.volume_size"),
        **fields(NONE, "name name_prefix description latest_version default_version update_default_version"),
        **fields(NONE, "block_device_mappings tag_specifications metadata_options monitoring key_name ebs_optimized"),
        **fields(NONE, "iam_instance_profile vpc_security_group_ids security_group_names disable_api_*"),
        **fields(NONE, "credit_specification maintenance_options private_dns_name_options license_specification*"),
        **fields(NONE, "instance_initiated_shutdown_behavior instance_market_options kernel_id ram_disk_id"),
        **fields(NONE, "security_groups description delete_on_termination associate_public_*", "network_interfaces"),
        "cpu_options": unknown("it changes how many CPUs a node has", _CHECK),
        "instance_requirements": unknown("EC2 picks the instance types", "Name the types instead."),
    },
    ADDON: {
        **_ANY,
        **fields(SIMULATED, "addon_name addon_version configuration_values"),
        **fields(NONE, "cluster_name preserve resolve_conflicts* service_account_role_arn pod_identity_association*"),
    },
    FARGATE_PROFILE: {
        **_ANY,
        **fields(SIMULATED, "fargate_profile_name selector"),
        **fields(NONE, "cluster_name pod_execution_role_arn subnet_ids"),
    },
    CLUSTER: {  # the rest is the control plane's own business
        "": NONE,
        "compute_config": unknown("the nodes of EKS Auto Mode are not in the plan", _CHECK),
    },
    SUBNET: {
        "": NONE,
        "tags.kubernetes.io/role/cni": unknown(
            "it decides whether pods get addresses from this subnet",
            "Edit the tag in the output of aws ec2 describe-subnets, and give that with -c.",
        ),
    },
}
