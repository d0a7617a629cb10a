"""Which pool a node belongs to, by the labels that the usual tools give it."""

from bayplan.kube.node import INSTANCE_TYPE, NODE_GROUP, Node

POOL_LABELS = (
    NODE_GROUP,
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "karpenter.sh/nodepool",
    "karpenter.sh/provisioner-name",
    "kops.k8s.io/instancegroup",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "pool",
    "nodepool",
    "node-pool",
    "eks.amazonaws.com/compute-type",
)
_ROLE = "node-role.kubernetes.io/"


def pool_of(node: Node) -> str:
    labels = node.labels
    for key in POOL_LABELS:
        if labels.get(key):
            return labels[key]
    roles = sorted(key.removeprefix(_ROLE) for key in labels if key.startswith(_ROLE))
    return roles[0] if roles else labels.get("kubernetes.io/role") or labels.get(INSTANCE_TYPE) or "workers"
