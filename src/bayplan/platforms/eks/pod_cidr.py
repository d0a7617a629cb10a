"""Nodes outside the VPC CNI, whose pods take their addresses from a range of the node's own."""

from bayplan.cluster.state import Cluster
from bayplan.kube.node import Node
from bayplan.platforms.aws.addresses import Addresses
from bayplan.platforms.aws.cni import config_map
from bayplan.platforms.aws.labels import COMPUTE_TYPE

# CNIs that by default keep their own books and ignore a Node's podCIDR.
_OWN_IPAM = ("calico-node", "cilium", "weave-net", "kube-ovn-cni", "azure-cns", "anetd")
_PREFIX_LENGTHS = {str(length): length for length in range(33)}
_UNUSABLE = 3  # the range's first and last address, and the gateway
PER_NODE = 0  # in place of a prefix length: each Node's podCIDR says


def range_rule(cluster: Cluster) -> int | None:
    """The prefix length of every node's range, or PER_NODE, or None where ranges set no limit that we know."""
    cilium = config_map(cluster.objects, "cilium-config") or {}
    size = cilium.get("cluster-pool-ipv4-mask-size", "")
    if cilium.get("ipam") == "cluster-pool" and size in map(str, range(1, 33)):
        return int(size)
    if cilium.get("ipam") == "kubernetes":
        return PER_NODE
    names = {workload.name for workload in cluster.workloads.values() if workload.traits.per_node}
    return None if cilium or names.intersection(_OWN_IPAM) else PER_NODE


def range_addresses(node: Node, rule: int | None) -> Addresses:
    """A range with room for max-pods is no limit."""
    written = next((each for each in (node.spec.pod_cidr, *node.spec.pod_cidrs) if "." in each), "").partition("/")[2]
    length = rule or _PREFIX_LENGTHS.get(written)
    if rule is None or length is None or node.labels.get(COMPUTE_TYPE) in ("fargate", "auto"):
        return Addresses(None)
    count = max(2 ** (32 - length) - _UNUSABLE, 0)
    return Addresses(count, f"a /{length} pod CIDR") if count < max_pods_of(node) else Addresses(None)


def any_range_limits(cluster: Cluster) -> bool:
    if cluster.objects.get("ConfigMap", "configmap/kube-system/cilium-config"):
        return True
    small = cluster.nodes.column("small pod CIDR", lambda node: range_addresses(node, PER_NODE).count)
    return bool(small.present.any())


def max_pods_of(node: Node) -> int:
    return node.allocatable.get("pods", 0) // 1000
