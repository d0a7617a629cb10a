"""What eksctl or EKS rejects, among the fields that bear on placement."""

import re
from collections.abc import Iterator

from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath, Json, value_at
from bayplan.platforms.eks.eksctl.config import ClusterConfig, InstanceSelector, NodeGroupConfig

Refusal = tuple[FieldPath, str]

_FAMILIES = re.compile(
    r"amazonlinux2(023)?|bottlerocket(fips)?|ubuntu(pro)?2\d04|windowsserver20(19|22|25)(core|full)container"
)
_RESERVED_LABEL = re.compile(r"(.*\.)?(kubernetes|k8s)\.io/.*")
_KUBELET_LABEL = re.compile(
    r"(.*\.)?(kubelet|node)\.kubernetes\.io/.*|kubernetes\.io/(hostname|os|arch)"
    r"|beta\.kubernetes\.io/(os|arch|instance-type)|(topology|failure-domain\.beta)\.kubernetes\.io/(zone|region)"
)
_MANAGED_ONLY = ("instanceTypes", "launchTemplate", "releaseVersion", "spot")
_SELF_MANAGED_ONLY = ("instancesDistribution", "kubeletExtraConfig", "localZones", "outpostARN")
_IN_TEMPLATE = (
    "instanceType",
    "ami",
    "volumeSize",
    "maxPodsPerNode",
    "preBootstrapCommands",
    "overrideBootstrapCommand",
)
_EXCLUSIVE = (("subnets", "availabilityZones"), ("localZones", "availabilityZones"), ("instanceTypes", "instanceType"))


def of_transition(old: ClusterConfig, new: ClusterConfig) -> Iterator[Refusal]:
    if old.metadata.name != new.metadata.name:
        yield ("metadata", "name"), f"it describes another cluster than {old.metadata.name}"
    if old.metadata.region != new.metadata.region:
        yield ("metadata", "region"), "a cluster cannot move to another region"
    if old.ipv6 != new.ipv6:
        yield ("kubernetesNetworkConfig", "ipFamily"), "it is fixed when the cluster is created"
    if old.minor and new.minor and abs(new.minor - old.minor) > 1:
        step = old.minor + (1 if new.minor > old.minor else -1)
        yield ("metadata", "version"), f"a cluster moves one minor version at a time; go to 1.{step} first"


def of_resize(document: Document, name: str, size: int) -> Refusal | None:
    for at, group in document.decode(ClusterConfig).groups():
        if group.name == name and group.max_size is not None and size > group.max_size:
            return (*at, "maxSize"), f"{name} may have at most {group.max_size} nodes; raise this to reach {size}"
        if group.name == name and size < (group.min_size or 0):
            return (*at, "minSize"), f"{name} must have at least {group.min_size} nodes; lower this to reach {size}"
    return None


def of_groups(document: Document, config: ClusterConfig) -> dict[tuple[str, Refusal], Refusal]:
    """Each is keyed by its group's name, which unlike its place stays the same from one config to the next."""
    found = {}
    for at, group in config.groups():
        written, managed = value_at(document.data, at), at[0] == "managedNodeGroups"
        for field, reason in (
            *_of_fields(group, written, managed=managed),
            *_of_image(group, written, config.minor, managed=managed),
            *_of_bottlerocket(group, managed=managed),
            *(_of_managed(group, written) if managed else ()),
        ):
            found[group.name, (field, reason)] = (at + field, reason)
    return found


def _of_fields(group: NodeGroupConfig, written: Json, *, managed: bool) -> Iterator[Refusal]:
    for key in group.labels:
        if _RESERVED_LABEL.fullmatch(key) and not _KUBELET_LABEL.fullmatch(key):
            yield ("labels", key), "a kubelet may not set this label; use a prefix of your own"
    for key in _SELF_MANAGED_ONLY if managed else _MANAGED_ONLY:
        if written.get(key):
            yield (key,), f"only a group under {'nodeGroups' if managed else 'managedNodeGroups'} has this field"
    for one, other in _EXCLUSIVE:
        if written.get(one) and written.get(other):
            yield (one,), f"cannot be set beside {other}"
    chosen = group.instances_distribution.instance_types or group.instance_selector != InstanceSelector()
    if chosen and group.instance_type not in ("", "mixed"):
        yield ("instanceType",), "cannot be set beside instancesDistribution or instanceSelector"
    if written.get("efaEnabled") and len(group.availability_zones or group.subnets) > 1:
        yield ("efaEnabled",), "needs a single zone or subnet"


def _of_image(group: NodeGroupConfig, written: Json, minor: int, *, managed: bool) -> Iterator[Refusal]:
    family = group.ami_family.lower()
    if not _FAMILIES.fullmatch(family):
        yield ("amiFamily",), f"{group.ami_family} is not a family that eksctl supports"
    if family == "amazonlinux2" and minor >= 33 and not (managed and group.ami):
        yield ("amiFamily",), "AmazonLinux2 ends with Kubernetes 1.32; use AmazonLinux2023 or Bottlerocket"
    if group.custom_image and not written.get("amiFamily"):
        yield ("ami",), "a custom image needs amiFamily"
    scripted = family == "amazonlinux2" or family.startswith("ubuntu")
    if scripted and group.custom_image and not group.override_bootstrap_command:
        yield ("ami",), f"a custom {group.ami_family} image needs overrideBootstrapCommand"
    if scripted and managed and not group.ami and group.override_bootstrap_command:
        yield ("overrideBootstrapCommand",), f"needs a custom ami on {group.ami_family}"
    unsupported: tuple[str, ...] = ()
    if family.startswith("bottlerocket"):
        unsupported = ("kubeletExtraConfig", "preBootstrapCommands", "overrideBootstrapCommand")
    elif family.startswith("windows"):
        unsupported = ("overrideBootstrapCommand",) if managed else ("kubeletExtraConfig",)
    for key in filter(written.get, unsupported):
        yield (key,), f"is not supported on {group.ami_family}"


def _of_bottlerocket(group: NodeGroupConfig, *, managed: bool) -> Iterator[Refusal]:
    if group.bottlerocket.settings and not managed and not group.ami_family.lower().startswith("bottlerocket"):
        yield ("bottlerocket",), "needs amiFamily: Bottlerocket"
    owned = {"node-labels": "labels", "node-taints": "taints"} | ({} if managed else {"max-pods": "maxPodsPerNode"})
    for key, instead in owned.items():
        if value_at(group.bottlerocket.settings, ("kubernetes", key)) is not None:
            yield ("bottlerocket", "settings", "kubernetes", key), f"eksctl sets this itself; use the group's {instead}"


def _of_managed(group: NodeGroupConfig, written: Json) -> Iterator[Refusal]:
    update = group.update_config
    if update.max_unavailable and update.max_unavailable_percentage:
        yield ("updateConfig", "maxUnavailable"), "cannot be set beside maxUnavailablePercentage"
    if (update.max_unavailable or 0) > (group.max_size or group.count or 1):
        yield ("updateConfig", "maxUnavailable"), "must not be above maxSize"
    if group.custom_image and group.release_version:
        yield ("releaseVersion",), "cannot be set beside a custom ami"
    if group.launch_template:
        for key in filter(written.get, _IN_TEMPLATE):
            yield (key,), "cannot be set beside a launchTemplate"
