"""What changing each field does. A field that is in none of these tables has an unknown effect."""

# Of the Cluster's spec.
ROLLS_ALL = ("registryMirrorConfiguration",)
BUNDLE = ("eksaVersion", "bundlesRef")
ROLLS_CONTROL_PLANE = ("podIamConfig",)
IMMUTABLE = (
    "managementCluster",
    "datacenterRef",
    "controlPlaneConfiguration.endpoint",
    "clusterNetwork.pods",
    "clusterNetwork.services",
    "clusterNetwork.dns",
    "clusterNetwork.nodes",
    "proxyConfiguration",
    "externalEtcdConfiguration",
)
CLUSTER = frozenset(
    (*ROLLS_ALL, *BUNDLE, *ROLLS_CONTROL_PLANE, *IMMUTABLE, "kubernetesVersion", "identityProviderRefs")
) | {"controlPlaneConfiguration", "workerNodeGroupConfigurations", "clusterNetwork.cni", "clusterNetwork.cniConfig"}
CLUSTER |= {"gitOpsRef", "machineHealthCheck", "packages", "licenseToken"}

# Of the control plane's configuration, or a worker group's.
ROLLS_GROUP = (
    "kubeletConfiguration",
    "certSans",
    "apiServerExtraArgs",
    "auditPolicyContent",
    "skipAdmissionForSystemResources",
    "skipLoadBalancerDeployment",
)
GROUP = frozenset((*ROLLS_GROUP, "name", "count", "endpoint", "labels", "taints", "machineGroupRef")) | {
    "kubernetesVersion",
    "upgradeRolloutStrategy",
    "autoscalingConfiguration",
    "machineHealthCheck",
}

# Of a machine config. Those after the first are vSphere's.
ROLLS_USERS = ("hostOSConfiguration", "numCPUs", "memoryMiB", "diskGiB", "template", "datastore", "folder")
MACHINE_CONFIG = frozenset(
    (*ROLLS_USERS, "hardwareSelector", "hardwareAffinity", "osFamily", "osImageURL", "templateRef", "users")
)

DATACENTER = frozenset(("tinkerbellIP", "hookImagesURLPath", "osImageURL", "isoBoot", "skipLoadBalancerDeployment"))

# The CLI or a webhook fills these in, so a live object has them and the user's file need not.
DEFAULTED = {
    "Cluster": ("eksaVersion", "bundlesRef", "managementCluster"),
    "TinkerbellMachineConfig": ("osFamily", "users"),
}
