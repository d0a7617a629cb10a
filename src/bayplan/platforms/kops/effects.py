"""What a change to each field of kOps' files amounts to. A field that is not listed here makes the change unknown."""

from collections.abc import Iterator

from bayplan.kube.coverage import NONE, SIMULATED, Coverage, Effect, fields, unknown
from bayplan.kube.document import Document
from bayplan.platforms.fields import Field, differences, spec_of
from bayplan.platforms.kops.kinds import GROUP_KINDS
from bayplan.platforms.kops.spec import InstanceGroup, KopsCluster

# Of an InstanceGroup. Any field but the first two lots is in its launch template or its nodes' configuration.
_GROUP_INERT = """warmPool instanceProtection suspendProcesses externalLoadBalancers maxInstanceLifetime
    capacityRebalance"""
_GROUP_IN_PLACE = "minSize maxSize rollingUpdate role mixedInstancesPolicy autoscale autoscalePriority"
_GROUP_READ = "machineType subnets zones nodeLabels taints rootVolumeSize containerd"
_GROUP_ONLY_ROLLS = """image additionalSecurityGroups additionalUserData associatePublicIp cloudLabels compressUserData
    cpuCredits detailedInstanceMonitoring fileAssets gcpProvisioningModel hooks iam instanceInterruptionBehavior
    instanceMetadata maxPrice packages rootVolume?* securityGroupOverride spotDurationInMinutes sysctlParameters tenancy
    updatePolicy volumeMounts volumes"""
_GROUP_UNREAD = "guestAccelerators mixedInstancesPolicy.instanceRequirements"

# Of the Cluster.
_ROLLS_ALL = """kubernetesVersion kubelet containerd docker containerRuntime kubeProxy hooks fileAssets sysctlParameters
    ntp sshKeyName packages"""
_COMPONENTS = "kubeAPIServer kubeControllerManager kubeScheduler"
_KUBELETS = "kubelet masterKubelet controlPlaneKubelet"
_CLUSTER_IN_PLACE = "networking.calico.typhaReplicas networking.canal.typhaReplicas rollingUpdate subnets"
_CLUSTER_INERT = "sshAccess kubernetesApiAccess additionalPolicies externalPolicies nodePortAccess"

_KUBELET_READ = "maxPods kubeReserved systemReserved evictionHard nodeLabels taints"
_KUBELET_ONLY_ROLLS = """anonymousAuth auth* *Kubeconfig kubeconfigPath cgroup* *Cgroup *Cgroups clientCaFile clusterD*
    containerLog* cpuCFS* crashLoop* enable* event* evictionMax* evictionMin* evictionPressure* evictionSoft* failSwapOn
    hairpinMode housekeepingInterval image* kernelMemcgNotification kubeAPIQPS log* maxParallelImagePulls
    memorySwapBehavior networkPlugin* nodeLease* nodeStatus* podInfraContainerImage podPidsLimit protectKernelDefaults
    readOnlyPort registry* resolvConf rootDir rotateCertificates runtimeRequestTimeout seccomp* serializeImagePulls
    shutdownGrace* streamingConnectionIdleTimeout tls* volume*"""
_KUBELET_UNREAD = """cpuManagerPolicy topologyManagerPolicy registerNode registerSchedulable nvidiaGPUs
    experimentalAllocatableIgnoreEviction"""
_COMPONENT_ONLY_ROLLS = """log* audit* oidc* tls* auth* anonymousAuth apiAudiences *ccountIssuer* serviceAccount*File
    requestheader* enable*Profiling leaderElection *Inflight *Timeout eventTTL watchCache* kubeAPIQPS kubeAPIBurst qps
    burst concurrent* etcd* *ncryptionProviderConfig serviceNodePortRange goawayChance terminatedPodGCThreshold"""

_NOT_READ = unknown("it may change which nodes there are, or what they take, and is not read")


def coverage(document: Document) -> Coverage:
    table = {"": SIMULATED, "spec": _NOT_READ}
    if document.kind in GROUP_KINDS:
        table |= fields(SIMULATED, f"{_GROUP_IN_PLACE} {_GROUP_READ} {_GROUP_ONLY_ROLLS}", "spec")
        table |= fields(NONE, _GROUP_INERT, "spec") | fields(_NOT_READ, _GROUP_UNREAD, "spec")
        table |= fields(
            unknown("the autoscaler's settings are not read from it"), "autoscale autoscalePriority", "spec"
        )
        if spec_of(document).at("manager").value != "Karpenter":
            table["spec.manager"] = SIMULATED
    else:
        table |= fields(SIMULATED, f"{_ROLLS_ALL} {_CLUSTER_IN_PLACE}", "spec") | fields(NONE, _CLUSTER_INERT, "spec")
        for name in _COMPONENTS.split():
            table |= _only(
                _COMPONENT_ONLY_ROLLS, f"spec.{name}", unknown("it may change how pods are admitted or placed")
            )
    for name in _KUBELETS.split():
        table |= _only(f"{_KUBELET_READ} {_KUBELET_ONLY_ROLLS}", f"spec.{name}", _NOT_READ)
    return table


def _only(simulated: str, under: str, otherwise: Effect) -> dict[str, Effect]:
    return {under: otherwise} | fields(SIMULATED, simulated, under)


def unread(kops: KopsCluster, group: InstanceGroup) -> Iterator[Field]:
    """What is set that bears on this group's nodes, and is left out."""
    own = spec_of(group.document)
    kubelets = [own.at("kubelet")]
    if kops.document:
        kubelets.append(spec_of(kops.document).at("masterKubelet" if group.spec.control_plane else "kubelet"))
    found = [own.under(name) for name in _GROUP_UNREAD.split()]
    found += [kubelet.at(name) for kubelet in kubelets for name in _KUBELET_UNREAD.split()]
    return (field for field in found if field.written is not None)


def causes(old: KopsCluster, new: KopsCluster, group: InstanceGroup) -> list[Field]:
    """The changed fields for which a rolling update replaces this group's nodes."""
    found: list[Field] = []
    if was := old.groups.get(group.document.name):
        found += differences(spec_of(was.document), spec_of(group.document), _names(_GROUP_INERT, _GROUP_IN_PLACE))
    if old.document and new.document:
        before, after = spec_of(old.document), spec_of(new.document)
        names = _names(_ROLLS_ALL) if group.spec.role == "Node" else _names(_ROLLS_ALL, _COMPONENTS, _KUBELETS)
        found += [after.at(name) for name in sorted(names) if before.at(name).value != after.at(name).value]
    return found


def unknowns(old: KopsCluster, new: KopsCluster) -> list[Field]:
    """The changed fields of the Cluster for which nodes may or may not be replaced."""
    if not (old.document and new.document):
        return []
    known = _names(_ROLLS_ALL, _COMPONENTS, _KUBELETS, _CLUSTER_IN_PLACE, _CLUSTER_INERT)
    return list(differences(spec_of(old.document), spec_of(new.document), known))


def _names(*lots: str) -> set[str]:
    return {name for lot in lots for name in lot.split()}
