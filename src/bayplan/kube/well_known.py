"""What the labels, taints and annotations that common tools put on a node say about it."""

from bayplan.kube.meta import Labels
from bayplan.kube.node import INSTANCE_TYPE, NODE_GROUP, Node
from bayplan.kube.taints import Taint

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
DEVICES = ("nvidia.com/gpu", "amd.com/gpu", "aws.amazon.com/neuron")
NAMESPACE_NODE_SELECTOR = "scheduler.alpha.kubernetes.io/node-selector"
_ROLE = "node-role.kubernetes.io/"
CONTROL_PLANE_ROLE, MASTER_ROLE = f"{_ROLE}control-plane", f"{_ROLE}master"

# The starts of keys that tell of one node's state: it is starting, unwell, held, or on its way out.
_STATE_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "node.cluster.x-k8s.io/uninitialized",
    "node.cluster.x-k8s.io/outdated-revision",
    "ToBeDeletedBy",
    "DeletionCandidateOf",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "status-taint.cluster-autoscaler.kubernetes.io/",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "karpenter.sh/disrupted",
    "karpenter.sh/disruption",
    "karpenter.sh/unregistered",
    "kops.k8s.io/scheduled-for-update",
    "cloud.google.com/impending-node-termination",
    "aws-node-termination-handler/",
    "weave.works/kured-",
)
_STATE_METADATA = (
    "cluster-autoscaler.kubernetes.io/scale-down-disabled",
    "karpenter.sh/do-not-disrupt",
    "cluster.x-k8s.io/machine",
    "alpha.eksctl.io/instance-id",
    "aws-node-termination-handler/",
    "weave.works/kured-",
)


def pool_of(node: Node) -> str:
    """The name of its group, as far as the node itself tells."""
    labels = node.labels
    for key in POOL_LABELS:
        if labels.get(key):
            return labels[key]
    roles = sorted(key.removeprefix(_ROLE) for key in labels if key.startswith(_ROLE))
    return roles[0] if roles else labels.get("kubernetes.io/role") or labels.get(INSTANCE_TYPE) or "workers"


def labelled_pool(node: Node) -> str:
    """The same without bayplan's own label."""
    return pool_of(node.with_labels({key: value for key, value in node.labels.items() if key != NODE_GROUP}))


def is_transient(taint: Taint) -> bool:
    """Whether a new node of the same group would be without it, once started."""
    if taint.key == "eks.amazonaws.com/nodegroup":  # an update marks the old nodes so
        return taint.value == "unschedulable"
    return taint.key.startswith(_STATE_TAINTS) or taint.key.endswith("/agent-not-ready")


def inheritable(metadata: Labels) -> Labels:
    """Those of a node's labels or annotations that a new node of its group would have too."""
    return {key: value for key, value in metadata.items() if not key.startswith(_STATE_METADATA)}
