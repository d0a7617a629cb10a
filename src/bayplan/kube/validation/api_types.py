"""The field types of Kubernetes' kinds. Written by scripts/api_types.py; do not edit.

A field is `name:type`, with `!` for `:` if it is required. `[T]` is a list, `{T}` a map, and `A|B` a choice of words.
"""

TYPES = {
    "AWSElasticBlockStoreVolumeSource": "fsType:str partition:int32 readOnly:bool volumeID!str",
    "Affinity": "nodeAffinity:NodeAffinity podAffinity:PodAffinity podAntiAffinity:PodAntiAffinity",
    "AggregationRule": "clusterRoleSelectors:[LabelSelector]",
    "AppArmorProfile": "localhostProfile:str type!Localhost|RuntimeDefault|Unconfined",
    "CSIDriver": "apiVersion:str kind:str metadata:ObjectMeta spec!CSIDriverSpec",
    "CSIDriverSpec": "attachRequired:bool fsGroupPolicy:str nodeAllocatableUpdatePeriodSeconds:int64 "
    "podInfoOnMount:bool requiresRepublish:bool seLinuxMount:bool storageCapacity:bool tokenRequests:[TokenRequest] "
    "volumeLifecycleModes:[str]",
    "CSINode": "apiVersion:str kind:str metadata:ObjectMeta spec:CSINodeSpec",
    "CSINodeDriver": "allocatable:VolumeNodeResources name!str nodeID!str topologyKeys:[str]",
    "CSINodeSpec": "drivers:[CSINodeDriver]",
    "CSIPersistentVolumeSource": "controllerExpandSecretRef:SecretReference controllerPublishSecretRef:SecretReference "
    "driver!str fsType:str nodeExpandSecretRef:SecretReference nodePublishSecretRef:SecretReference "
    "nodeStageSecretRef:SecretReference readOnly:bool volumeAttributes:{str} volumeHandle!str",
    "CSIVolumeSource": "driver!str fsType:str nodePublishSecretRef:LocalObjectReference readOnly:bool "
    "volumeAttributes:{str}",
    "Capabilities": "add:[str] drop:[str]",
    "ClientIPConfig": "timeoutSeconds:int32",
    "ClusterRole": "aggregationRule:AggregationRule apiVersion:str kind:str metadata:ObjectMeta rules:[PolicyRule]",
    "ClusterRoleBinding": "apiVersion:str kind:str metadata:ObjectMeta roleRef!RoleRef subjects:[Subject]",
    "ConfigMap": "apiVersion:str binaryData:{base64} data:{str} immutable:bool kind:str metadata:ObjectMeta",
    "ConfigMapEnvSource": "name!str optional:bool",
    "ConfigMapKeySelector": "key!str name!str optional:bool",
    "ConfigMapProjection": "items:[KeyToPath] name!str optional:bool",
    "ConfigMapVolumeSource": "defaultMode:int32 items:[KeyToPath] name!str optional:bool",
    "Container": "args:[str] command:[str] env:[EnvVar] envFrom:[EnvFromSource] image!str "
    "imagePullPolicy:Always|IfNotPresent|Never lifecycle:Lifecycle livenessProbe:Probe name!str ports:[ContainerPort] "
    "readinessProbe:Probe resizePolicy:[ContainerResizePolicy] resources:ResourceRequirements restartPolicy:str "
    "restartPolicyRules:any securityContext:SecurityContext startupProbe:Probe stdin:bool stdinOnce:bool "
    "terminationMessagePath:str terminationMessagePolicy:FallbackToLogsOnError|File tty:bool "
    "volumeDevices:[VolumeDevice] volumeMounts:[VolumeMount] workingDir:str",
    "ContainerPort": "containerPort!int32 hostIP:str hostPort:int32 name:str protocol:SCTP|TCP|UDP",
    "ContainerResizePolicy": "resourceName!str restartPolicy!str",
    "ContainerResourceMetricSource": "container!str name!str target!MetricTarget",
    "CronJob": "apiVersion:str kind:str metadata:ObjectMeta spec!CronJobSpec status:any",
    "CronJobSpec": "concurrencyPolicy:Allow|Forbid|Replace failedJobsHistoryLimit:int32 jobTemplate!JobTemplateSpec "
    "schedule!str startingDeadlineSeconds:int64 successfulJobsHistoryLimit:int32 suspend:bool timeZone:str",
    "CrossVersionObjectReference": "apiVersion:str kind!str name!str",
    "DaemonSet": "apiVersion:str kind:str metadata:ObjectMeta spec:DaemonSetSpec status:any",
    "DaemonSetSpec": "minReadySeconds:int32 revisionHistoryLimit:int32 selector!LabelSelector template!PodTemplateSpec "
    "updateStrategy:DaemonSetUpdateStrategy",
    "DaemonSetUpdateStrategy": "rollingUpdate:RollingUpdateDaemonSet type:OnDelete|RollingUpdate",
    "Deployment": "apiVersion:str kind:str metadata:ObjectMeta spec:DeploymentSpec status:any",
    "DeploymentSpec": "minReadySeconds:int32 paused:bool progressDeadlineSeconds:int32 replicas:int32 "
    "revisionHistoryLimit:int32 selector!LabelSelector strategy:DeploymentStrategy template!PodTemplateSpec",
    "DeploymentStrategy": "rollingUpdate:RollingUpdateDeployment type:Recreate|RollingUpdate",
    "DownwardAPIProjection": "items:[DownwardAPIVolumeFile]",
    "DownwardAPIVolumeFile": "fieldRef:ObjectFieldSelector mode:int32 path!str resourceFieldRef:ResourceFieldSelector",
    "DownwardAPIVolumeSource": "defaultMode:int32 items:[DownwardAPIVolumeFile]",
    "EmptyDirVolumeSource": "medium:str sizeLimit:quantity",
    "EnvFromSource": "configMapRef:ConfigMapEnvSource prefix:str secretRef:SecretEnvSource",
    "EnvVar": "name!str value:str valueFrom:EnvVarSource",
    "EnvVarSource": "configMapKeyRef:ConfigMapKeySelector fieldRef:ObjectFieldSelector fileKeyRef:any "
    "resourceFieldRef:ResourceFieldSelector secretKeyRef:SecretKeySelector",
    "EphemeralVolumeSource": "volumeClaimTemplate!PersistentVolumeClaimTemplate",
    "ExecAction": "command![str]",
    "ExternalMetricSource": "metric!MetricIdentifier target!MetricTarget",
    "GCEPersistentDiskVolumeSource": "fsType:str partition:int32 pdName!str readOnly:bool",
    "GRPCAction": "port!int32 service:str",
    "HPAScalingPolicy": "periodSeconds!int32 type!str value!int32",
    "HPAScalingRules": "policies:[HPAScalingPolicy] selectPolicy:str stabilizationWindowSeconds:int32 "
    "tolerance:quantity",
    "HTTPGetAction": "host:str httpHeaders:[HTTPHeader] path:str port!intstr scheme:HTTP|HTTPS",
    "HTTPHeader": "name!str value:str",
    "HTTPIngressPath": "backend!IngressBackend path:str pathType!Exact|ImplementationSpecific|Prefix",
    "HTTPIngressRuleValue": "paths![HTTPIngressPath]",
    "HorizontalPodAutoscaler": "apiVersion:str kind:str metadata:ObjectMeta spec!HorizontalPodAutoscalerSpec "
    "status:any",
    "HorizontalPodAutoscalerBehavior": "scaleDown:HPAScalingRules scaleUp:HPAScalingRules",
    "HorizontalPodAutoscalerSpec": "behavior:HorizontalPodAutoscalerBehavior maxReplicas!int32 metrics:[MetricSpec] "
    "minReplicas:int32 scaleTargetRef!CrossVersionObjectReference",
    "HostAlias": "hostnames:[str] ip!str",
    "HostPathVolumeSource": "path!str type:BlockDevice|CharDevice|Directory|DirectoryOrCreate|File|FileOrCreate|Socket",
    "IPBlock": "cidr!str except:[str]",
    "ImageVolumeSource": "pullPolicy:Always|IfNotPresent|Never reference:str",
    "Ingress": "apiVersion:str kind:str metadata:ObjectMeta spec!IngressSpec status:any",
    "IngressBackend": "resource:TypedLocalObjectReference service:IngressServiceBackend",
    "IngressRule": "host:str http:HTTPIngressRuleValue",
    "IngressServiceBackend": "name!str port:ServiceBackendPort",
    "IngressSpec": "defaultBackend:IngressBackend ingressClassName:str rules:[IngressRule] tls:[IngressTLS]",
    "IngressTLS": "hosts:[str] secretName:str",
    "Job": "apiVersion:str kind:str metadata:ObjectMeta spec:JobSpec status:any",
    "JobSpec": "activeDeadlineSeconds:int64 backoffLimit:int32 backoffLimitPerIndex:int32 "
    "completionMode:Indexed|NonIndexed completions:int32 managedBy:str manualSelector:bool maxFailedIndexes:int32 "
    "parallelism:int32 podFailurePolicy:PodFailurePolicy podReplacementPolicy:Failed|TerminatingOrFailed "
    "selector:LabelSelector successPolicy:SuccessPolicy suspend:bool template!PodTemplateSpec "
    "ttlSecondsAfterFinished:int32",
    "JobTemplateSpec": "metadata:ObjectMeta spec!JobSpec",
    "KeyToPath": "key!str mode:int32 path!str",
    "LabelSelector": "matchExpressions:[LabelSelectorRequirement] matchLabels:{str}",
    "LabelSelectorRequirement": "key!str operator!str values:[str]",
    "Lifecycle": "postStart:LifecycleHandler preStop:LifecycleHandler stopSignal:any",
    "LifecycleHandler": "exec:ExecAction httpGet:HTTPGetAction sleep:SleepAction tcpSocket:TCPSocketAction",
    "LimitRange": "apiVersion:str kind:str metadata:ObjectMeta spec:LimitRangeSpec",
    "LimitRangeItem": "default:{quantity} defaultRequest:{quantity} max:{quantity} maxLimitRequestRatio:{quantity} "
    "min:{quantity} type!str",
    "LimitRangeSpec": "limits:[LimitRangeItem]",
    "LocalObjectReference": "name:str",
    "LocalVolumeSource": "fsType:str path!str",
    "MetricIdentifier": "name!str selector:LabelSelector",
    "MetricSpec": "containerResource:ContainerResourceMetricSource external:ExternalMetricSource "
    "object:ObjectMetricSource pods:PodsMetricSource resource:ResourceMetricSource type!str",
    "MetricTarget": "averageUtilization:int32 averageValue:quantity type!str value:quantity",
    "NFSVolumeSource": "path!str readOnly:bool server!str",
    "Namespace": "apiVersion:str kind:str metadata:ObjectMeta spec:NamespaceSpec status:any",
    "NamespaceSpec": "finalizers:[str]",
    "NetworkPolicy": "apiVersion:str kind:str metadata:ObjectMeta spec:NetworkPolicySpec",
    "NetworkPolicyEgressRule": "ports:[NetworkPolicyPort] to:[NetworkPolicyPeer]",
    "NetworkPolicyIngressRule": "from:[NetworkPolicyPeer] ports:[NetworkPolicyPort]",
    "NetworkPolicyPeer": "ipBlock:IPBlock namespaceSelector:LabelSelector podSelector:LabelSelector",
    "NetworkPolicyPort": "endPort:int32 port:intstr protocol:SCTP|TCP|UDP",
    "NetworkPolicySpec": "egress:[NetworkPolicyEgressRule] ingress:[NetworkPolicyIngressRule] "
    "podSelector:LabelSelector policyTypes:[Egress|Ingress]",
    "Node": "apiVersion:str kind:str metadata:ObjectMeta spec:NodeSpec status:any",
    "NodeAffinity": "preferredDuringSchedulingIgnoredDuringExecution:[PreferredSchedulingTerm] "
    "requiredDuringSchedulingIgnoredDuringExecution:NodeSelector",
    "NodeSelector": "nodeSelectorTerms![NodeSelectorTerm]",
    "NodeSelectorRequirement": "key!str operator!DoesNotExist|Exists|Gt|In|Lt|NotIn values:[str]",
    "NodeSelectorTerm": "matchExpressions:[NodeSelectorRequirement] matchFields:[NodeSelectorRequirement]",
    "NodeSpec": "configSource:any externalID:str podCIDR:str podCIDRs:[str] providerID:str taints:[Taint] "
    "unschedulable:bool",
    "ObjectFieldSelector": "apiVersion:str fieldPath!str",
    "ObjectMeta": "annotations:{str} creationTimestamp:time deletionGracePeriodSeconds:int64 deletionTimestamp:time "
    "finalizers:[str] generateName:str generation:int64 labels:{str} managedFields:any name:str namespace:str "
    "ownerReferences:[OwnerReference] resourceVersion:str selfLink:str uid:str",
    "ObjectMetricSource": "describedObject!CrossVersionObjectReference metric!MetricIdentifier target!MetricTarget",
    "ObjectReference": "apiVersion:str fieldPath:str kind:str name:str namespace:str resourceVersion:str uid:str",
    "Overhead": "podFixed:{quantity}",
    "OwnerReference": "apiVersion!str blockOwnerDeletion:bool controller:bool kind!str name!str uid!str",
    "PersistentVolume": "apiVersion:str kind:str metadata:ObjectMeta spec!PersistentVolumeSpec status:any",
    "PersistentVolumeClaim": "apiVersion:str kind:str metadata:ObjectMeta spec!PersistentVolumeClaimSpec status:any",
    "PersistentVolumeClaimSpec": "accessModes![ReadOnlyMany|ReadWriteMany|ReadWriteOnce|ReadWriteOncePod] "
    "dataSource:TypedLocalObjectReference dataSourceRef:TypedObjectReference resources:VolumeResourceRequirements "
    "selector:LabelSelector storageClassName:str volumeAttributesClassName:str volumeMode:Block|Filesystem "
    "volumeName:str",
    "PersistentVolumeClaimTemplate": "metadata:ObjectMeta spec!PersistentVolumeClaimSpec",
    "PersistentVolumeClaimVolumeSource": "claimName!str readOnly:bool",
    "PersistentVolumeSpec": "accessModes![ReadOnlyMany|ReadWriteMany|ReadWriteOnce|ReadWriteOncePod] "
    "awsElasticBlockStore:AWSElasticBlockStoreVolumeSource azureDisk:any azureFile:any capacity:{quantity} cephfs:any "
    "cinder:any claimRef:ObjectReference csi:CSIPersistentVolumeSource fc:any flexVolume:any flocker:any "
    "gcePersistentDisk:GCEPersistentDiskVolumeSource glusterfs:any hostPath:HostPathVolumeSource iscsi:any "
    "local:LocalVolumeSource mountOptions:[str] nfs:NFSVolumeSource nodeAffinity:VolumeNodeAffinity "
    "persistentVolumeReclaimPolicy:Delete|Recycle|Retain photonPersistentDisk:any portworxVolume:any quobyte:any "
    "rbd:any scaleIO:any storageClassName:str storageos:any volumeAttributesClassName:str volumeMode:Block|Filesystem "
    "vsphereVolume:any",
    "Pod": "apiVersion:str kind:str metadata:ObjectMeta spec:PodSpec status:any",
    "PodAffinity": "preferredDuringSchedulingIgnoredDuringExecution:[WeightedPodAffinityTerm] "
    "requiredDuringSchedulingIgnoredDuringExecution:[PodAffinityTerm]",
    "PodAffinityTerm": "labelSelector:LabelSelector matchLabelKeys:[str] mismatchLabelKeys:[str] "
    "namespaceSelector:LabelSelector namespaces:[str] topologyKey!str",
    "PodAntiAffinity": "preferredDuringSchedulingIgnoredDuringExecution:[WeightedPodAffinityTerm] "
    "requiredDuringSchedulingIgnoredDuringExecution:[PodAffinityTerm]",
    "PodDNSConfig": "nameservers:[str] options:[PodDNSConfigOption] searches:[str]",
    "PodDNSConfigOption": "name!str value:str",
    "PodDisruptionBudget": "apiVersion:str kind:str metadata:ObjectMeta spec:PodDisruptionBudgetSpec status:any",
    "PodDisruptionBudgetSpec": "maxUnavailable:intstr minAvailable:intstr selector:LabelSelector "
    "unhealthyPodEvictionPolicy:AlwaysAllow|IfHealthyBudget",
    "PodFailurePolicy": "rules:[PodFailurePolicyRule]",
    "PodFailurePolicyOnExitCodesRequirement": "containerName:str operator!In|NotIn values![int32]",
    "PodFailurePolicyOnPodConditionsPattern": "status:any type!str",
    "PodFailurePolicyRule": "action!Count|FailIndex|FailJob|Ignore onExitCodes:PodFailurePolicyOnExitCodesRequirement "
    "onPodConditions:[PodFailurePolicyOnPodConditionsPattern]",
    "PodOS": "name!str",
    "PodReadinessGate": "conditionType!str",
    "PodResourceClaim": "name!str resourceClaimName:str resourceClaimTemplateName:str",
    "PodSchedulingGate": "name!str",
    "PodSecurityContext": "appArmorProfile:AppArmorProfile fsGroup:int64 fsGroupChangePolicy:Always|OnRootMismatch "
    "runAsGroup:int64 runAsNonRoot:bool runAsUser:int64 seLinuxChangePolicy:str seLinuxOptions:SELinuxOptions "
    "seccompProfile:SeccompProfile supplementalGroups:[int64] supplementalGroupsPolicy:Merge|Strict sysctls:[Sysctl] "
    "windowsOptions:WindowsSecurityContextOptions",
    "PodSpec": "activeDeadlineSeconds:int64 affinity:Affinity automountServiceAccountToken:bool containers![Container] "
    "dnsConfig:PodDNSConfig dnsPolicy:ClusterFirst|ClusterFirstWithHostNet|Default|None enableServiceLinks:bool "
    "ephemeralContainers:any hostAliases:[HostAlias] hostIPC:bool hostNetwork:bool hostPID:bool hostUsers:bool "
    "hostname:str hostnameOverride:str imagePullSecrets:[LocalObjectReference] initContainers:[Container] nodeName:str "
    "nodeSelector:{str} os:PodOS overhead:{quantity} preemptionPolicy:Never|PreemptLowerPriority priority:int32 "
    "priorityClassName:str readinessGates:[PodReadinessGate] resourceClaims:[PodResourceClaim] "
    "resources:ResourceRequirements restartPolicy:Always|Never|OnFailure runtimeClassName:str schedulerName:str "
    "schedulingGates:[PodSchedulingGate] securityContext:PodSecurityContext serviceAccount:str serviceAccountName:str "
    "setHostnameAsFQDN:bool shareProcessNamespace:bool subdomain:str terminationGracePeriodSeconds:int64 "
    "tolerations:[Toleration] topologySpreadConstraints:[TopologySpreadConstraint] volumes:[Volume]",
    "PodTemplateSpec": "metadata:ObjectMeta spec!PodSpec",
    "PodsMetricSource": "metric!MetricIdentifier target!MetricTarget",
    "PolicyRule": "apiGroups:[str] nonResourceURLs:[str] resourceNames:[str] resources:[str] verbs![str]",
    "PreferredSchedulingTerm": "preference!NodeSelectorTerm weight!int32",
    "PriorityClass": "apiVersion:str description:str globalDefault:bool kind:str metadata:ObjectMeta "
    "preemptionPolicy:Never|PreemptLowerPriority value!int32",
    "Probe": "exec:ExecAction failureThreshold:int32 grpc:GRPCAction httpGet:HTTPGetAction initialDelaySeconds:int32 "
    "periodSeconds:int32 successThreshold:int32 tcpSocket:TCPSocketAction terminationGracePeriodSeconds:int64 "
    "timeoutSeconds:int32",
    "ProjectedVolumeSource": "defaultMode:int32 sources:[VolumeProjection]",
    "ReplicaSet": "apiVersion:str kind:str metadata:ObjectMeta spec:ReplicaSetSpec status:any",
    "ReplicaSetSpec": "minReadySeconds:int32 replicas:int32 selector!LabelSelector template:PodTemplateSpec",
    "ReplicationController": "apiVersion:str kind:str metadata:ObjectMeta spec:ReplicationControllerSpec status:any",
    "ReplicationControllerSpec": "minReadySeconds:int32 replicas:int32 selector:{str} template:PodTemplateSpec",
    "ResourceClaim": "name!str request:str",
    "ResourceFieldSelector": "containerName:str divisor:quantity resource!str",
    "ResourceMetricSource": "name!str target!MetricTarget",
    "ResourceQuota": "apiVersion:str kind:str metadata:ObjectMeta spec:ResourceQuotaSpec status:any",
    "ResourceQuotaSpec": "hard:{quantity} scopeSelector:ScopeSelector "
    "scopes:[BestEffort|CrossNamespacePodAffinity|NotBestEffort|NotTerminating|PriorityClass|Terminating|VolumeAttributesClass]",
    "ResourceRequirements": "claims:[ResourceClaim] limits:{quantity} requests:{quantity}",
    "Role": "apiVersion:str kind:str metadata:ObjectMeta rules:[PolicyRule]",
    "RoleBinding": "apiVersion:str kind:str metadata:ObjectMeta roleRef!RoleRef subjects:[Subject]",
    "RoleRef": "apiGroup:str kind!str name!str",
    "RollingUpdateDaemonSet": "maxSurge:intstr maxUnavailable:intstr",
    "RollingUpdateDeployment": "maxSurge:intstr maxUnavailable:intstr",
    "RollingUpdateStatefulSetStrategy": "maxUnavailable:intstr partition:int32",
    "RuntimeClass": "apiVersion:str handler!str kind:str metadata:ObjectMeta overhead:Overhead scheduling:Scheduling",
    "SELinuxOptions": "level:str role:str type:str user:str",
    "Scheduling": "nodeSelector:{str} tolerations:[Toleration]",
    "ScopeSelector": "matchExpressions:[ScopedResourceSelectorRequirement]",
    "ScopedResourceSelectorRequirement": "operator!DoesNotExist|Exists|In|NotIn "
    "scopeName!BestEffort|CrossNamespacePodAffinity|NotBestEffort|NotTerminating|PriorityClass|Terminating|VolumeAttributesClass "
    "values:[str]",
    "SeccompProfile": "localhostProfile:str type!Localhost|RuntimeDefault|Unconfined",
    "Secret": "apiVersion:str data:{base64} immutable:bool kind:str metadata:ObjectMeta stringData:{str} type:str",
    "SecretEnvSource": "name!str optional:bool",
    "SecretKeySelector": "key!str name!str optional:bool",
    "SecretProjection": "items:[KeyToPath] name!str optional:bool",
    "SecretReference": "name:str namespace:str",
    "SecretVolumeSource": "defaultMode:int32 items:[KeyToPath] optional:bool secretName!str",
    "SecurityContext": "allowPrivilegeEscalation:bool appArmorProfile:AppArmorProfile capabilities:Capabilities "
    "privileged:bool procMount:Default|Unmasked readOnlyRootFilesystem:bool runAsGroup:int64 runAsNonRoot:bool "
    "runAsUser:int64 seLinuxOptions:SELinuxOptions seccompProfile:SeccompProfile "
    "windowsOptions:WindowsSecurityContextOptions",
    "Service": "apiVersion:str kind:str metadata:ObjectMeta spec!ServiceSpec status:any",
    "ServiceAccount": "apiVersion:str automountServiceAccountToken:bool imagePullSecrets:[LocalObjectReference] "
    "kind:str metadata:ObjectMeta secrets:[ObjectReference]",
    "ServiceAccountTokenProjection": "audience:str expirationSeconds:int64 path!str",
    "ServiceBackendPort": "name:str number:int32",
    "ServicePort": "appProtocol:str name:str nodePort:int32 port!int32 protocol:SCTP|TCP|UDP targetPort:intstr",
    "ServiceSpec": "allocateLoadBalancerNodePorts:bool clusterIP:str clusterIPs:[str] externalIPs:[str] "
    "externalName:str externalTrafficPolicy:Cluster|Local healthCheckNodePort:int32 "
    "internalTrafficPolicy:Cluster|Local ipFamilies:[IPv4|IPv6] "
    "ipFamilyPolicy:PreferDualStack|RequireDualStack|SingleStack loadBalancerClass:str loadBalancerIP:str "
    "loadBalancerSourceRanges:[str] ports:[ServicePort] publishNotReadyAddresses:bool selector:{str} "
    "sessionAffinity:ClientIP|None sessionAffinityConfig:SessionAffinityConfig trafficDistribution:str "
    "type:ClusterIP|ExternalName|LoadBalancer|NodePort",
    "SessionAffinityConfig": "clientIP:ClientIPConfig",
    "SleepAction": "seconds!int64",
    "StatefulSet": "apiVersion:str kind:str metadata:ObjectMeta spec:StatefulSetSpec status:any",
    "StatefulSetOrdinals": "start:int32",
    "StatefulSetPersistentVolumeClaimRetentionPolicy": "whenDeleted:str whenScaled:str",
    "StatefulSetSpec": "minReadySeconds:int32 ordinals:StatefulSetOrdinals "
    "persistentVolumeClaimRetentionPolicy:StatefulSetPersistentVolumeClaimRetentionPolicy "
    "podManagementPolicy:OrderedReady|Parallel replicas:int32 revisionHistoryLimit:int32 selector!LabelSelector "
    "serviceName:str template!PodTemplateSpec updateStrategy:StatefulSetUpdateStrategy "
    "volumeClaimTemplates:[PersistentVolumeClaim]",
    "StatefulSetUpdateStrategy": "rollingUpdate:RollingUpdateStatefulSetStrategy type:OnDelete|RollingUpdate",
    "StorageClass": "allowVolumeExpansion:bool allowedTopologies:[TopologySelectorTerm] apiVersion:str kind:str "
    "metadata:ObjectMeta mountOptions:[str] parameters:{str} provisioner!str reclaimPolicy:Delete|Recycle|Retain "
    "volumeBindingMode:Immediate|WaitForFirstConsumer",
    "Subject": "apiGroup:str kind!str name!str namespace:str",
    "SuccessPolicy": "rules![SuccessPolicyRule]",
    "SuccessPolicyRule": "succeededCount:int32 succeededIndexes:str",
    "Sysctl": "name!str value:str",
    "TCPSocketAction": "host:str port!intstr",
    "Taint": "effect!NoExecute|NoSchedule|PreferNoSchedule key!str timeAdded:time value:str",
    "TokenRequest": "audience!str expirationSeconds:int64",
    "Toleration": "effect:NoExecute|NoSchedule|PreferNoSchedule key:str operator:Equal|Exists tolerationSeconds:int64 "
    "value:str",
    "TopologySelectorLabelRequirement": "key!str values![str]",
    "TopologySelectorTerm": "matchLabelExpressions:[TopologySelectorLabelRequirement]",
    "TopologySpreadConstraint": "labelSelector:LabelSelector matchLabelKeys:[str] maxSkew!int32 minDomains:int32 "
    "nodeAffinityPolicy:Honor|Ignore nodeTaintsPolicy:Honor|Ignore topologyKey!str "
    "whenUnsatisfiable!DoNotSchedule|ScheduleAnyway",
    "TypedLocalObjectReference": "apiGroup:str kind!str name!str",
    "TypedObjectReference": "apiGroup:str kind!str name!str namespace:str",
    "Volume": "awsElasticBlockStore:AWSElasticBlockStoreVolumeSource azureDisk:any azureFile:any cephfs:any cinder:any "
    "configMap:ConfigMapVolumeSource csi:CSIVolumeSource downwardAPI:DownwardAPIVolumeSource "
    "emptyDir:EmptyDirVolumeSource ephemeral:EphemeralVolumeSource fc:any flexVolume:any flocker:any "
    "gcePersistentDisk:GCEPersistentDiskVolumeSource gitRepo:any glusterfs:any hostPath:HostPathVolumeSource "
    "image:ImageVolumeSource iscsi:any name!str nfs:NFSVolumeSource "
    "persistentVolumeClaim:PersistentVolumeClaimVolumeSource photonPersistentDisk:any portworxVolume:any "
    "projected:ProjectedVolumeSource quobyte:any rbd:any scaleIO:any secret:SecretVolumeSource storageos:any "
    "vsphereVolume:any",
    "VolumeDevice": "devicePath!str name!str",
    "VolumeMount": "mountPath!str mountPropagation:Bidirectional|HostToContainer|None name!str readOnly:bool "
    "recursiveReadOnly:str subPath:str subPathExpr:str",
    "VolumeNodeAffinity": "required!NodeSelector",
    "VolumeNodeResources": "count:int32",
    "VolumeProjection": "clusterTrustBundle:any configMap:ConfigMapProjection downwardAPI:DownwardAPIProjection "
    "podCertificate:any secret:SecretProjection serviceAccountToken:ServiceAccountTokenProjection",
    "VolumeResourceRequirements": "limits:{quantity} requests:{quantity}",
    "WeightedPodAffinityTerm": "podAffinityTerm!PodAffinityTerm weight!int32",
    "WindowsSecurityContextOptions": "gmsaCredentialSpec:str gmsaCredentialSpecName:str hostProcess:bool "
    "runAsUserName:str",
}
