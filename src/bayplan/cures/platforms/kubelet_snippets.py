"""How to set max-pods on nodes that no file in the input describes."""

from bayplan.cures.cure import Snippet
from bayplan.edits import as_yaml
from bayplan.kube.document import Document
from bayplan.kube.meta import value_at
from bayplan.kube.node import Node
from bayplan.platforms.kops.kinds import GROUP_LABEL


def max_pods_snippet(pool: str, given: Document | None, node: Node, pods: int) -> Snippet:
    """In the form that the node's provisioner or image takes, as far as the node tells."""
    image = str(value_at(given.data, ("status", "nodeInfo", "osImage")) or "") if given else ""
    setting, user_data = {"maxPods": pods}, f"in the user data of {pool}"
    if "karpenter.sh/nodepool" in node.labels:
        return Snippet(f"in the EC2NodeClass of NodePool {pool}", as_yaml({"spec": {"kubelet": setting}}))
    if GROUP_LABEL in node.labels:
        return Snippet(f"in the InstanceGroup {node.labels[GROUP_LABEL]}", as_yaml({"spec": {"kubelet": setting}}))
    if image.startswith("Bottlerocket"):
        return Snippet(user_data, f"[settings.kubernetes]\nmax-pods = {pods}\n")
    if image == "Amazon Linux 2":
        flags = f"--use-max-pods false --kubelet-extra-args '--max-pods={pods}'"
        return Snippet(user_data, f"/etc/eks/bootstrap.sh CLUSTER {flags}\n")
    if image.startswith("Amazon Linux") or (
        not image and any("eks." in key or "eksctl." in key for key in node.labels)
    ):
        config = {"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": {"kubelet": {"config": setting}}}
        return Snippet(user_data, as_yaml(config))
    kubelet = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "maxPods": pods}
    return Snippet(f"in the kubelet's configuration on {pool} (or pass --max-pods={pods})", as_yaml(kubelet))
