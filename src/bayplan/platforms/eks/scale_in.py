"""How EKS and EC2 Auto Scaling end nodes. No budget stops either."""

from bayplan.cluster.state import Cluster
from bayplan.kube.node import Node
from bayplan.platforms.aws.labels import EKSCTL_GROUP, MANAGED_GROUP
from bayplan.platforms.eks.launch import launch_of
from bayplan.simulation.draining import drain
from bayplan.simulation.node_groups import NodeGroup, by_zone
from bayplan.simulation.run import Run


class AutoScaling:
    def is_present(self, cluster: Cluster) -> bool:
        return False  # it has no hook that runs for each pod

    def shrink_group(self, run: Run, group: NodeGroup, size: int) -> bool:
        marked = all({MANAGED_GROUP, EKSCTL_GROUP} & node.labels.keys() for node in group.nodes)
        if not (marked or launch_of(group.document)):
            return False
        zones, leaving = by_zone(group.nodes), list[Node]()
        for _ in group.nodes[size:]:  # Auto Scaling keeps the zones even
            leaving.append(max(reversed(zones.values()), key=len).pop())
        terminate(run, leaving)
        return True


def terminate(run: Run, nodes: list[Node]) -> None:
    """A managed group drains its nodes together, for a limited time. A self-managed one does not drain them at all."""
    cluster = run.cluster
    present = [node for node in nodes if node.name in cluster.nodes.rows]
    if drained := [node.name for node in present if MANAGED_GROUP in node.labels]:
        drain(run, drained)
    for name in drained:
        if run.log.blocked.pop(name, None):
            del run.log.drained[name]
    cluster.remove_nodes([node.name for node in present if node.name in cluster.nodes.rows])
    run.settle()
