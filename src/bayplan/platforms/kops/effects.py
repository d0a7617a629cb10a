"""Which changes to kOps' files need new nodes."""

from bayplan.platforms.fields import Field, differences, spec_of
from bayplan.platforms.kops.spec import InstanceGroup, KopsCluster

# Of an InstanceGroup. Any other field is in its launch template or its nodes' configuration.
_GROUP_IN_PLACE = {"minSize", "maxSize", "rollingUpdate", "autoscale", "autoscalePriority", "warmPool"}
_GROUP_IN_PLACE |= {"instanceProtection", "suspendProcesses", "externalLoadBalancers", "maxInstanceLifetime", "role"}

# Of the Cluster.
_ROLLS_ALL = {"kubernetesVersion", "kubelet", "containerd", "docker", "containerRuntime", "kubeProxy", "hooks"}
_ROLLS_ALL |= {"fileAssets", "sysctlParameters", "ntp", "sshKeyName"}
_ROLLS_CONTROL_PLANE = {
    "masterKubelet",
    "controlPlaneKubelet",
    "kubeAPIServer",
    "kubeControllerManager",
    "kubeScheduler",
}
_ROLLS_NOTHING = {"networking.calico.typhaReplicas", "networking.canal.typhaReplicas", "rollingUpdate", "subnets"}
_ROLLS_NOTHING |= {"sshAccess", "kubernetesApiAccess", "additionalPolicies", "externalPolicies", "nodePortAccess"}


def causes(old: KopsCluster, new: KopsCluster, group: InstanceGroup) -> list[Field]:
    """The changed fields for which a rolling update replaces this group's nodes."""
    found: list[Field] = []
    if was := old.groups.get(group.document.name):
        found += differences(spec_of(was.document), spec_of(group.document), _GROUP_IN_PLACE)
    if old.document and new.document:
        before, after = spec_of(old.document), spec_of(new.document)
        names = sorted(_ROLLS_ALL if group.spec.role == "Node" else _ROLLS_ALL | _ROLLS_CONTROL_PLANE)
        found += [after.at(name) for name in names if before.at(name).value != after.at(name).value]
    return found


def unknowns(old: KopsCluster, new: KopsCluster) -> list[Field]:
    if not (old.document and new.document):
        return []
    known = _ROLLS_ALL | _ROLLS_CONTROL_PLANE | _ROLLS_NOTHING
    return list(differences(spec_of(old.document), spec_of(new.document), known))
