"""What a change to each field of a ClusterConfig amounts to."""

import re
from collections.abc import Iterator
from contextlib import suppress

from bayplan.kube.coverage import NONE, SIMULATED, Coverage, Effect, effect_on, fields, unknown
from bayplan.kube.diff import Diff
from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath, Json, value_at
from bayplan.platforms.eks import addons

UNLISTED = unknown("bayplan does not know this field of a ClusterConfig")
_KUBELET = unknown("this setting may change what a node offers to pods")
_ADDON = unknown("what this does to the add-on's pods is not in the plan", "Add its manifests to the change.")
# What a bootstrap script or a NodeConfig may hold beyond the settings that are read.
_UNREAD = re.compile(
    r"reservedSystemCPUs|reserved-cpus|podsPerCore|pods-per-core|localStorage|local-disks|ManagerPolicy|manager-policy"
    r"|--(max-pods|kube-reserved|system-reserved|eviction-hard)[= ]\S*[$`]|use-max-pods"
    r"|--(node-labels|register-with-taints)[= ]\S*(`|\$(?!\{?NODE_(LABELS|TAINTS)\b))"  # those two are the group's own
)

_GROUP: Coverage = {
    **fields(
        SIMULATED,
        "name instanceType instanceTypes instancesDistribution.instanceTypes instanceSelector ami amiFamily"
        " releaseVersion overrideBootstrapCommand volumeSize additionalVolumes availabilityZones localZones subnets"
        " privateNetworking labels taints maxPodsPerNode minSize maxSize desiredCapacity spot updateConfig",
    ),
    **fields(
        NONE,
        "iam ssh securityGroups tags propagateASGTags instanceName instancePrefix placement ebsOptimized cpuCredits"
        " volumeEncrypted volumeIOPS volumeKmsKeyID volumeName volumeThroughput volumeType disableIMDSv1 disablePodIMDS"
        " enableDetailedMonitoring enclaveEnabled asgMetricsCollection classicLoadBalancerNames targetGroupARNs"
        " clusterDNS containerRuntime nodeRepairConfig instancesDistribution bottlerocket.enableAdminContainer",
    ),
    **fields(_KUBELET, "kubeletExtraConfig bottlerocket.settings"),
    **fields(SIMULATED, "maxPods kubeReserved systemReserved evictionHard", "kubeletExtraConfig"),
    **fields(NONE, "*Cgroup clusterDNS containerLog* imageGC* registry* serializeImagePulls", "kubeletExtraConfig"),
    **fields(SIMULATED, "max-pods kube-reserved system-reserved eviction-hard", "bottlerocket.settings.kubernetes"),
    **fields(NONE, "motd ntp pki metrics updates host-containers container-registry", "bottlerocket.settings"),
    "launchTemplate": unknown("the launch template is not in the input, and may set the type, max-pods or labels"),
    "preBootstrapCommands": unknown("these commands are not run, and may change the kubelet's settings"),
    "efaEnabled": unknown("EFA devices and their plugin's pods are not in the plan"),
    "tags.k8s.io/cluster-autoscaler/node-template/*": unknown(
        "it may change how cluster-autoscaler sees an empty group"
    ),
    **fields(
        unknown("it may change whether or when EC2 launches the group's nodes"),
        "asgSuspendProcesses capacityReservation instanceMarketOptions maxInstanceLifetime outpostARN",
    ),
}
TABLE: Coverage = {
    "": UNLISTED,
    **{f"{kind}.{path}": effect for kind in ("nodeGroups", "managedNodeGroups") for path, effect in _GROUP.items()},
    **fields(
        SIMULATED,
        "availabilityZones vpc.subnets fargateProfiles.name fargateProfiles.selectors kubernetesNetworkConfig.ipFamily"
        " addonsConfig.disableDefaultAddons",
    ),
    **fields(
        NONE,
        "metadata accessConfig capabilities cloudWatch controlPlaneScalingConfig iam iamIdentityMappings localZones"
        " identityProviders privateCluster secretsEncryption upgradePolicy zonalShiftConfig remoteNetworkConfig vpc"
        " kubernetesNetworkConfig fargateProfiles addons addonsConfig autoModeConfig",
    ),
    **fields(_ADDON, "name version namespaceConfig configurationValues", "addons"),
    **fields(SIMULATED, "vpc-cni.env coredns.replicaCount", "addons.configurationValues"),
    **fields(unknown("Auto Mode's node pools are not changed in the plan"), "enabled nodePools", "autoModeConfig"),
    **fields(unknown("the pods that this installs are not in the plan"), "karpenter gitops"),
    **fields(
        unknown("it may change how the control plane admits, places or scales pods"),
        "kubeAPIServerConfig kubeControllerManagerConfig kubeSchedulerConfig outpost",
    ),
}
# The unknown fields are reported by `unsimulated`, which can tell a group that moved from one that changed.
DECLARED: Coverage = {"": SIMULATED} | {path: effect for path, effect in TABLE.items() if effect.name != "unknown"}


def unsimulated(old: Json, new: Document) -> Iterator[tuple[FieldPath, Effect]]:
    """The changed fields whose effect is unknown. `old` is as much of the former config as is known."""
    before, after = _lined_up(old, new.data)
    for field in Diff(new.id, "update", Document.of(before), Document.of(after)).fields:
        effect = effect_on(TABLE, field)
        if field[-1] == "overrideBootstrapCommand" and any(
            _UNREAD.search(value_at(side, field) or "") for side in (before, after)
        ):
            effect = _KUBELET
        if effect.name == "unknown":
            yield (field[:3] if field[0] == "addons" else field), effect


def _lined_up(old: Json, new: Json) -> tuple[Json, Json]:
    """Both configs, with each group and add-on of the old one where its namesake is in the new one."""
    before, after = old | {key: new[key] for key in ("apiVersion", "kind", "metadata")}, dict(new)
    for key in ("nodeGroups", "managedNodeGroups"):
        was = _by_name(old, key)
        before[key] = [was.get(name, {}) for name in _by_name(new, key)]
    was, now = _by_name(old, "addons"), _by_name(new, "addons")
    for name in now.keys() & addons.WORKLOADS.keys() - was.keys():  # its pods are simulated, whatever its version
        was[name] = now[name] | {"configurationValues": ""}
    for name in was.keys() & set(addons.DEFAULTS) - now.keys():  # it stays installed
        now[name] = was[name] | {"configurationValues": ""}
    before["addons"], after["addons"] = (
        [_with_values(side.get(name, {})) for name in now | was] for side in (was, now)
    )
    return before, after


def _by_name(config: Json, key: str) -> dict[str, Json]:
    return {each["name"]: each for each in config.get(key) or () if each}


def _with_values(addon: Json) -> Json:
    """Its values as fields, under its name."""
    with suppress(ValueError):
        if values := addons.parse(addon.get("configurationValues") or ""):
            return addon | {"configurationValues": {addon["name"]: values}}
        return addon | {"configurationValues": None}
    return addon
