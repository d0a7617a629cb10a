"""Which fields bear on placement and rollouts. What else a type has, and how types nest, comes from the schema."""

from functools import cache
from typing import NamedTuple

from bayplan.kube.validation.schema import fields_of, parse_fields


class Shape(NamedTuple):
    """The fields of a struct, or of each struct in a list."""

    names: frozenset[str]
    placement: frozenset[str]  # those that can change a plan
    children: dict[str, "Shape"]


_CONTROLLER = "selector template minReadySeconds"
# Every field of these types bears on placement.
_WHOLE = (
    "Affinity DaemonSetUpdateStrategy DeploymentStrategy EphemeralVolumeSource JobTemplateSpec LabelSelector "
    "LabelSelectorRequirement LimitRangeItem LimitRangeSpec NodeAffinity NodeSelector NodeSelectorRequirement "
    "NodeSelectorTerm Overhead PersistentVolumeClaimTemplate PodAffinity PodAffinityTerm PodAntiAffinity "
    "PodDisruptionBudgetSpec PodTemplateSpec PreferredSchedulingTerm ResourceQuotaSpec ResourceRequirements "
    "RollingUpdateDaemonSet RollingUpdateDeployment RollingUpdateStatefulSetStrategy Scheduling ScopeSelector "
    "ScopedResourceSelectorRequirement StatefulSetOrdinals StatefulSetPersistentVolumeClaimRetentionPolicy "
    "StatefulSetUpdateStrategy Toleration TopologySelectorLabelRequirement TopologySelectorTerm "
    "TopologySpreadConstraint VolumeNodeAffinity VolumeNodeResources VolumeResourceRequirements "
    "WeightedPodAffinityTerm CSINodeSpec"
)
# Of these, only some do. A field that the schema lacks is given with its type, if it has fields of its own.
_KINDS = {
    "Namespace": "",
    "Node": "spec status:NodeStatus",
    "NodeGroup": "spec:NodeGroupSpec",
    "PriorityClass": "value globalDefault preemptionPolicy",
    "RuntimeClass": "overhead scheduling",
    "StorageClass": "provisioner volumeBindingMode allowedTopologies",
    "KubeSchedulerConfiguration": "percentageOfNodesToScore extenders profiles:Profile",
    **dict.fromkeys(("Pod", "Deployment", "ReplicaSet", "DaemonSet", "StatefulSet", "Job", "CronJob"), "spec"),
    **dict.fromkeys(("HorizontalPodAutoscaler", "PodDisruptionBudget", "ResourceQuota", "LimitRange"), "spec"),
    **dict.fromkeys(("PersistentVolumeClaim", "PersistentVolume", "CSINode"), "spec"),
}
_PLACEMENT = {
    **{type_: " ".join(fields_of(type_)) for type_ in _WHOLE.split()},
    **{kind: f"metadata:ObjectMeta {fields}" for kind, fields in _KINDS.items()},
    "ObjectMeta": "name namespace labels annotations ownerReferences",
    "PodSpec": "nodeName nodeSelector hostNetwork overhead priority priorityClassName preemptionPolicy "
    "runtimeClassName schedulerName schedulingGates resourceClaims containers initContainers resources affinity "
    "tolerations topologySpreadConstraints volumes",
    "Container": "restartPolicy resources ports",
    "ContainerPort": "containerPort hostPort hostIP protocol",
    "Volume": "persistentVolumeClaim ephemeral",
    "PersistentVolumeClaimVolumeSource": "claimName",
    "PersistentVolumeClaimSpec": "accessModes storageClassName volumeName volumeMode selector resources",
    "PersistentVolumeSpec": "capacity accessModes storageClassName volumeMode claimRef nodeAffinity",
    "CSINodeDriver": "name topologyKeys allocatable",
    "DeploymentSpec": f"{_CONTROLLER} replicas paused strategy",
    "ReplicaSetSpec": f"{_CONTROLLER} replicas",
    "DaemonSetSpec": f"{_CONTROLLER} updateStrategy",
    "StatefulSetSpec": f"{_CONTROLLER} replicas podManagementPolicy updateStrategy ordinals volumeClaimTemplates "
    "persistentVolumeClaimRetentionPolicy",
    "JobSpec": "selector template parallelism completions suspend",
    "CronJobSpec": "jobTemplate",
    "HorizontalPodAutoscalerSpec": "minReplicas maxReplicas scaleTargetRef",
    "CrossVersionObjectReference": "kind name",
    "NodeSpec": "unschedulable taints",
    "Taint": "key value effect",
    "NodeStatus": "allocatable capacity conditions images",
    "NodeGroupSpec": "count size instanceType zones labels minCount maxCount taints:GroupTaint",
    "GroupTaint": "key value effect",
    "Profile": "schedulerName percentageOfNodesToScore plugins:Plugins pluginConfig:PluginConfig",
    "Plugins": "multiPoint:PluginSet filter:PluginSet postFilter:PluginSet score:PluginSet",
    "PluginSet": "enabled:Weighted disabled:Weighted",
    "Weighted": "name weight",
    "PluginConfig": "name args:PluginArgs",
    "PluginArgs": "ignoredResources ignoredResourceGroups defaultingType hardPodAffinityWeight "
    "ignorePreferredTermsOfExistingPods minCandidateNodesPercentage minCandidateNodesAbsolute resources:Weighted "
    "scoringStrategy:ScoringStrategy addedAffinity:NodeAffinity defaultConstraints:TopologySpreadConstraint",
    "ScoringStrategy": "type resources:Weighted requestedToCapacityRatio:CapacityRatio",
    "CapacityRatio": "shape:ShapePoint",
    "ShapePoint": "utilization score",
}
# Fields that do not bear on placement, and that the schema lacks.
_OTHER = {
    "HorizontalPodAutoscalerSpec": "targetCPUUtilizationPercentage",  # of autoscaling/v1
    "NodeStatus": "addresses config daemonEndpoints features nodeInfo phase runtimeHandlers volumesAttached "
    "volumesInUse",
    "KubeSchedulerConfiguration": "clientConnection delayCacheUntilActive enableContentionProfiling enableProfiling "
    "leaderElection parallelism podInitialBackoffSeconds podMaxBackoffSeconds",
    "Plugins": "preEnqueue queueSort preFilter preScore reserve permit preBind bind postBind",
    "PluginArgs": "apiVersion kind bindTimeoutSeconds filterTimeout shape",
}


@cache
def _shape(type_: str) -> Shape:
    schema, placement = fields_of(type_), parse_fields(_PLACEMENT[type_])
    names = {*schema, *placement, *_OTHER.get(type_, "").split()}
    if type_ in _KINDS:
        names |= {"apiVersion", "kind", "status"}
    children = {}
    for name, field in placement.items():
        child = (field.type or schema.get(name, field).type).strip("[]")
        if child in _PLACEMENT:
            children[name] = _shape(child)
    return Shape(frozenset(names), frozenset(placement), children)


SHAPES = {kind: _shape(kind) for kind in _KINDS}
