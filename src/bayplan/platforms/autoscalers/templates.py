"""The nodes that could be launched, and how many."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.controllers import node_lifecycle
from bayplan.kube.node import LEGACY_ZONE, ZONE, Node
from bayplan.kube.quantity import format_quantity
from bayplan.kube.validation.objects import MAX_NODES
from bayplan.platforms.autoscalers.records import Hold, Origin
from bayplan.simulation import node_groups
from bayplan.simulation.run import Run

NODES = "nodes"


@dataclass(frozen=True, eq=False)
class Template:
    """One kind of node in one zone."""

    node: Node  # a sample
    make: Callable[[Run], Iterator[Node]]  # the real ones, without end
    peers: int = 0  # how many like it there are; the emptiest zone grows first


class Launch(NamedTuple):
    """A scale-up that an autoscaler has settled on."""

    group: str
    templates: list[Template]  # one for each node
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

    def room(self, node: Node) -> int:
        """For how many such nodes."""
        each = amount(node, self.resource)
        return max(self.most - self.used, 0) // each if each else MAX_NODES

    def after(self, node: Node) -> "Ceiling":
        return self._replace(used=self.used + amount(node, self.resource))

    def hold(self) -> Hold:
        if self.resource == NODES:
            return Hold("limit", f"{self.name} is {self.most:,}, and there are {self.used:,}", self.origin)
        most, used = (format_quantity(self.resource, milli) for milli in (self.most, self.used))
        return Hold("limit", f"{self.name} is {most} {self.resource}, and {used} is in use", self.origin)


def amount(node: Node, resource: str) -> int:
    return 1 if resource == NODES else (node.status.capacity or node.allocatable).get(resource, 0)


def total(nodes: Iterable[Node], resource: str) -> int:
    return sum(amount(node, resource) for node in nodes)


def room(ceilings: Iterable[Ceiling], node: Node) -> int:
    return min((ceiling.room(node) for ceiling in ceilings), default=MAX_NODES)


def zone_of(node: Node) -> str:
    return node.labels.get(ZONE) or node.labels.get(LEGACY_ZONE, "")


def failed_zones(cluster: Cluster) -> set[str]:
    """The zones whose nodes are all down, unless that is one machine that was lost by itself."""
    nodes, down = cluster.nodes, node_lifecycle.down(cluster)
    if not down.any():
        return set()
    zones = nodes.column("zone name", lambda node: zone_of(node) or None)
    dead = set(zones.codes[nodes.present & down].tolist()) - set(zones.codes[nodes.present & ~down].tolist())
    rows = {code: (nodes.present & (zones.codes == code)).nonzero()[0].tolist() for code in dead}
    dead -= {code for code, own in rows.items() if len(own) == 1 and node_lifecycle.failed_alone(nodes[own[0]])}
    return {zone for code in dead if (zone := zones.values[code])}


def by_zone(nodes: Iterable[Node]) -> dict[str, list[Node]]:
    found: dict[str, list[Node]] = {}
    for node in nodes:
        found.setdefault(zone_of(node), []).append(node)
    return found


def like(scratch: Run, peers: list[Node]) -> Template:
    """More of these nodes. The model is one in good order, if there is any."""
    model = max(peers, key=lambda node: (node.readiness == "True", not node.spec.unschedulable))
    make = partial(node_groups.copies, models=[model])
    return Template(next(make(scratch)), make, len(peers))
