"""The nodes that could be launched, and how many."""

from collections.abc import Iterable
from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.controllers import node_lifecycle
from bayplan.kube.document import Origin
from bayplan.kube.node import Node
from bayplan.kube.quantity import format_quantity
from bayplan.kube.validation.objects import MAX_NODES
from bayplan.platforms.autoscalers.records import Hold, launched
from bayplan.simulation.node_groups import NodeTemplate

NODES = "nodes"
MOST_LAUNCHED = 5000  # as many as Kubernetes supports in a whole cluster


class Launch(NamedTuple):
    """A scale-up that an autoscaler has settled on."""

    group: str
    templates: list[NodeTemplate]  # one for each node
    doubt: str = ""
    estimate: str = ""  # how the instance types were chosen
    size: int = 0  # of the whole group, for a platform that makes its machines


class Ceiling(NamedTuple):
    """A limit on the number of nodes, or on their summed capacity in thousandths."""

    resource: str
    most: int
    used: int
    name: str
    origin: Origin = Origin()
    help: str = ""

    def room(self, node: Node) -> int:
        """For how many such nodes."""
        each = amount(node, self.resource)
        return max(self.most - self.used, 0) // each if each else MAX_NODES

    def hold(self) -> Hold:
        if self.resource == NODES:
            return Hold("limit", f"{self.name} is {self.most:,}, and there are {self.used:,}", self.origin, self.help)
        most, used = (format_quantity(self.resource, milli) for milli in (self.most, self.used))
        return Hold("limit", f"{self.name} is {most} {self.resource}, and {used} is in use", self.origin)


def own_ceiling(cluster: Cluster) -> Ceiling:
    """Where a plan stops, even if nothing would stop the autoscaler."""
    added = sum(len(each.nodes) for each in launched(cluster).values())
    name = "bayplan's limit on the nodes that autoscalers add"
    return Ceiling(NODES, MOST_LAUNCHED, added, name, help="The real autoscaler may go on; the plan stops here.")


def amount(node: Node, resource: str) -> int:
    return 1 if resource == NODES else node.capacity.get(resource, 0)


def total(nodes: Iterable[Node], resource: str) -> int:
    return sum(amount(node, resource) for node in nodes)


def room(ceilings: Iterable[Ceiling], node: Node) -> int:
    return min((ceiling.room(node) for ceiling in ceilings), default=MAX_NODES)


def failed_zones(cluster: Cluster) -> set[str]:
    """The zones whose nodes are all down, unless that is one machine that was lost by itself."""
    nodes, down = cluster.nodes, node_lifecycle.down(cluster)
    if not down.any():
        return set()
    zones = nodes.zones
    dead = set(zones.codes[nodes.present & down].tolist()) - set(zones.codes[nodes.present & ~down].tolist())
    rows = {code: (nodes.present & (zones.codes == code)).nonzero()[0].tolist() for code in dead}
    dead -= {code for code, own in rows.items() if len(own) == 1 and node_lifecycle.failed_alone(nodes[own[0]])}
    return {zone for code in dead if (zone := zones.values[code])}
