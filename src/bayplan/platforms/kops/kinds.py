"""Names that are needed before a cluster is known to be kOps'."""

# Old releases wrote the API group without its domain.
CLUSTER_KINDS = ("Cluster.kops.k8s.io", "Cluster.kops")
GROUP_KINDS = ("InstanceGroup.kops.k8s.io", "InstanceGroup.kops")
KINDS = (*CLUSTER_KINDS, *GROUP_KINDS)
GROUP_LABEL = "kops.k8s.io/instancegroup"
