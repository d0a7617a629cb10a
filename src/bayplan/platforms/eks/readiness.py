"""What the VPC CNI does to a Node object."""

from msgspec.structs import replace

from bayplan.cluster.state import Cluster
from bayplan.controllers import node_lifecycle
from bayplan.kube.meta import Condition
from bayplan.kube.node import Node
from bayplan.kube.quantity import Quantity
from bayplan.kube.taints import NOT_READY
from bayplan.platforms.aws.addresses import has_trunk
from bayplan.platforms.aws.cni import AWS_NODE, CniSettings
from bayplan.platforms.aws.instances import InstanceType
from bayplan.platforms.aws.labels import BRANCH_ENI

_NO_NETWORK = Condition("Ready", "False", reason="NetworkPluginNotReady")


def with_fault(node: Node, fault: str, *, new: bool) -> Node:
    """A new node is NotReady for as long as aws-node cannot start. One that was Ready before stays so."""
    held = _NO_NETWORK in node.status.conditions
    if fault and new and node.readiness == "True":
        return node_lifecycle.with_condition_taints(
            replace(node, status=replace(node.status, conditions=(_NO_NETWORK,)))
        )
    if held and not fault:
        taints = tuple(taint for taint in node.spec.taints if taint.key != NOT_READY)
        return replace(node, spec=replace(node.spec, taints=taints), status=replace(node.status, conditions=()))
    return node


def with_branch_enis(cluster: Cluster, node: Node, instance: InstanceType | None, settings: CniSettings) -> Node:
    """A node with a trunk advertises its branch ENIs, for pods with security groups."""
    if instance is None or not has_trunk(instance, settings) or BRANCH_ENI in node.allocatable:
        return node
    if instance.branch_enis is None:
        cluster.note(AWS_NODE, f"how many pods with security groups fit on {instance.name} is unknown; none are placed")
        return node
    allocatable = {**node.allocatable, BRANCH_ENI: Quantity(1000 * instance.branch_enis)}
    return replace(node, status=replace(node.status, allocatable=allocatable))
