"""The fields of Kubernetes 1.34's kinds, as deep as they bear on placement and rollouts."""

from typing import NamedTuple

from bayplan.kube.affinity import PREFERRED, REQUIRED


class Shape(NamedTuple):
    """The fields of a struct, or of each struct in a list."""

    names: frozenset[str]
    placement: frozenset[str]  # those that can change a plan
    children: dict[str, "Shape"]


def _shape(placement: str = "", /, other: str = "", **children: Shape) -> Shape:
    bearing = frozenset([*placement.split(), *children])
    return Shape(bearing | frozenset(other.split()), bearing, children)


_METADATA = _shape(
    "name namespace labels annotations ownerReferences",
    other="generateName uid resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds "
    "finalizers managedFields selfLink",
)
_REQUIREMENT = _shape("key operator values")
_SELECTOR = _shape("matchLabels", matchExpressions=_REQUIREMENT)
_NODE_TERM = _shape(matchExpressions=_REQUIREMENT, matchFields=_REQUIREMENT)
_NODE_SELECTOR = _shape(nodeSelectorTerms=_NODE_TERM)
_POD_TERM = _shape(
    "topologyKey namespaces matchLabelKeys mismatchLabelKeys", labelSelector=_SELECTOR, namespaceSelector=_SELECTOR
)


def _affinity(required: Shape, preferred: Shape) -> Shape:
    children = {REQUIRED: required, PREFERRED: preferred}
    return Shape(frozenset(children), frozenset(children), children)


_NODE_AFFINITY = _affinity(_NODE_SELECTOR, _shape("weight", preference=_NODE_TERM))
_POD_AFFINITY = _affinity(_POD_TERM, _shape("weight", podAffinityTerm=_POD_TERM))
_SPREAD = _shape(
    "maxSkew topologyKey whenUnsatisfiable minDomains nodeAffinityPolicy nodeTaintsPolicy matchLabelKeys",
    labelSelector=_SELECTOR,
)
_TOLERATION = _shape("key operator value effect tolerationSeconds")
_RESOURCES = _shape("requests limits claims")
_CONTAINER = _shape(
    "restartPolicy",
    other="name image command args workingDir env envFrom resizePolicy restartPolicyRules volumeMounts volumeDevices "
    "livenessProbe readinessProbe startupProbe lifecycle terminationMessagePath terminationMessagePolicy "
    "imagePullPolicy securityContext stdin stdinOnce tty",
    resources=_RESOURCES,
    ports=_shape("containerPort hostPort hostIP protocol", other="name"),
)
_CLAIM_SPEC = _shape(
    "accessModes storageClassName volumeName volumeMode",
    other="dataSource dataSourceRef volumeAttributesClassName",
    selector=_SELECTOR,
    resources=_shape("requests limits"),
)
_DISKS = (
    "awsElasticBlockStore azureDisk azureFile cephfs cinder csi fc flexVolume flocker gcePersistentDisk glusterfs "
    "hostPath iscsi nfs photonPersistentDisk portworxVolume quobyte rbd scaleIO storageos vsphereVolume"
)
_VOLUME = _shape(
    other=f"name configMap downwardAPI emptyDir gitRepo image projected secret {_DISKS}",
    persistentVolumeClaim=_shape("claimName", other="readOnly"),
    ephemeral=_shape(volumeClaimTemplate=_shape(metadata=_METADATA, spec=_CLAIM_SPEC)),
)
_POD_SPEC = _shape(
    "nodeName nodeSelector hostNetwork overhead priority priorityClassName preemptionPolicy runtimeClassName "
    "schedulerName schedulingGates resourceClaims",
    other="activeDeadlineSeconds automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks "
    "ephemeralContainers hostAliases hostIPC hostPID hostUsers hostname hostnameOverride imagePullSecrets os "
    "readinessGates restartPolicy securityContext serviceAccount serviceAccountName setHostnameAsFQDN "
    "shareProcessNamespace subdomain terminationGracePeriodSeconds",
    containers=_CONTAINER,
    initContainers=_CONTAINER,
    resources=_RESOURCES,
    affinity=_shape(nodeAffinity=_NODE_AFFINITY, podAffinity=_POD_AFFINITY, podAntiAffinity=_POD_AFFINITY),
    tolerations=_TOLERATION,
    topologySpreadConstraints=_SPREAD,
    volumes=_VOLUME,
)


def _object(placement: str = "", /, other: str = "", **children: Shape) -> Shape:
    return _shape(placement, other=f"apiVersion kind status {other}", metadata=_METADATA, **children)


def _controller(placement: str, /, other: str = "", **children: Shape) -> Shape:
    template = _shape(metadata=_METADATA, spec=_POD_SPEC)
    return _shape(placement, other=other, selector=_SELECTOR, template=template, **children)


def _workload(placement: str, /, other: str = "", **children: Shape) -> Shape:
    return _object(spec=_controller(placement, other, **children))


_JOB_SPEC = _controller(
    "parallelism completions suspend",
    other="activeDeadlineSeconds backoffLimit backoffLimitPerIndex completionMode managedBy manualSelector "
    "maxFailedIndexes podFailurePolicy podReplacementPolicy successPolicy ttlSecondsAfterFinished",
)
_SURGING = _shape("type", rollingUpdate=_shape("maxSurge maxUnavailable"))
_WEIGHTED = _shape("name weight")
_PLUGIN_SET = _shape(enabled=_WEIGHTED, disabled=_WEIGHTED)
_PLUGIN_ARGS = _shape(
    "ignoredResources ignoredResourceGroups defaultingType hardPodAffinityWeight ignorePreferredTermsOfExistingPods "
    "minCandidateNodesPercentage minCandidateNodesAbsolute",
    other="apiVersion kind bindTimeoutSeconds filterTimeout shape",
    scoringStrategy=_shape(
        "type", resources=_WEIGHTED, requestedToCapacityRatio=_shape(shape=_shape("utilization score"))
    ),
    resources=_WEIGHTED,
    addedAffinity=_NODE_AFFINITY,
    defaultConstraints=_SPREAD,
)

SHAPES = {
    "Pod": _object(spec=_POD_SPEC),
    "Deployment": _workload(
        "replicas minReadySeconds paused", other="progressDeadlineSeconds revisionHistoryLimit", strategy=_SURGING
    ),
    "ReplicaSet": _workload("replicas minReadySeconds"),
    "DaemonSet": _workload("minReadySeconds", other="revisionHistoryLimit", updateStrategy=_SURGING),
    "StatefulSet": _workload(
        "replicas minReadySeconds podManagementPolicy",
        other="serviceName revisionHistoryLimit",
        updateStrategy=_shape("type", rollingUpdate=_shape("partition maxUnavailable")),
        ordinals=_shape("start"),
        volumeClaimTemplates=_object(spec=_CLAIM_SPEC),
        persistentVolumeClaimRetentionPolicy=_shape("whenDeleted whenScaled"),
    ),
    "Job": _object(spec=_JOB_SPEC),
    "CronJob": _object(
        spec=_shape(
            other="concurrencyPolicy failedJobsHistoryLimit schedule startingDeadlineSeconds "
            "successfulJobsHistoryLimit suspend timeZone",
            jobTemplate=_shape(metadata=_METADATA, spec=_JOB_SPEC),
        )
    ),
    "HorizontalPodAutoscaler": _object(
        spec=_shape(
            "minReplicas maxReplicas",
            other="behavior metrics targetCPUUtilizationPercentage",
            scaleTargetRef=_shape("kind name", other="apiVersion"),
        )
    ),
    "Namespace": _object(other="spec"),
    "Node": _object(
        spec=_shape(
            "unschedulable",
            other="configSource externalID podCIDR podCIDRs providerID",
            taints=_shape("key value effect", other="timeAdded"),
        ),
        status=_shape(
            "allocatable capacity conditions images",
            other="addresses config daemonEndpoints features nodeInfo phase runtimeHandlers "
            "volumesAttached volumesInUse",
        ),
    ),
    "NodeGroup": _object(
        spec=_shape("count size instanceType zones labels minCount maxCount", taints=_shape("key value effect"))
    ),
    "PodDisruptionBudget": _object(
        spec=_shape("minAvailable maxUnavailable unhealthyPodEvictionPolicy", selector=_SELECTOR)
    ),
    "PriorityClass": _object("value globalDefault preemptionPolicy", other="description"),
    "RuntimeClass": _object(
        other="handler", overhead=_shape("podFixed"), scheduling=_shape("nodeSelector", tolerations=_TOLERATION)
    ),
    "ResourceQuota": _object(
        spec=_shape("hard scopes", scopeSelector=_shape(matchExpressions=_shape("scopeName operator values")))
    ),
    "LimitRange": _object(spec=_shape(limits=_shape("type min max default defaultRequest maxLimitRequestRatio"))),
    "PersistentVolumeClaim": _object(spec=_CLAIM_SPEC),
    "PersistentVolume": _object(
        spec=_shape(
            "capacity accessModes storageClassName volumeMode claimRef",
            other=f"local mountOptions persistentVolumeReclaimPolicy volumeAttributesClassName {_DISKS}",
            nodeAffinity=_shape(required=_NODE_SELECTOR),
        )
    ),
    "StorageClass": _object(
        "provisioner volumeBindingMode",
        other="allowVolumeExpansion mountOptions parameters reclaimPolicy",
        allowedTopologies=_shape(matchLabelExpressions=_shape("key values")),
    ),
    "CSINode": _object(spec=_shape(drivers=_shape("name topologyKeys", other="nodeID", allocatable=_shape("count")))),
    "KubeSchedulerConfiguration": _object(
        "percentageOfNodesToScore extenders",
        other="clientConnection delayCacheUntilActive enableContentionProfiling enableProfiling leaderElection "
        "parallelism podInitialBackoffSeconds podMaxBackoffSeconds",
        profiles=_shape(
            "schedulerName percentageOfNodesToScore",
            plugins=_shape(
                other="preEnqueue queueSort preFilter preScore reserve permit preBind bind postBind",
                multiPoint=_PLUGIN_SET,
                filter=_PLUGIN_SET,
                postFilter=_PLUGIN_SET,
                score=_PLUGIN_SET,
            ),
            pluginConfig=_shape("name", args=_PLUGIN_ARGS),
        ),
    ),
}
