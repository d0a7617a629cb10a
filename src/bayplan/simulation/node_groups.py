"""A group of nodes: whose node is whose, how large a group may be, and the node that it would make now."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, count
from typing import Protocol, runtime_checkable

from msgspec import structs

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document, Origin
from bayplan.kube.meta import ObjectMeta
from bayplan.kube.node import NODE_GROUP, Node, NodeGroupObject, NodeSpec
from bayplan.kube.well_known import inheritable, is_transient, pool_of
from bayplan.simulation.hooks import Hooks, NodeFinisher


@dataclass(frozen=True, eq=False)
class NodeTemplate:
    """One kind of node that a group would make in one zone."""

    node: Node  # a sample
    make: Callable[[Cluster], Iterator[Node]]  # the real ones, without end
    peers: int  # how many like it there are; the emptiest zone grows first


@dataclass(frozen=True, eq=False)
class NodeGroup:
    """A group at one moment. Its new nodes follow its document, or without one are copies of its members."""

    name: str
    nodes: list[Node] = field(default_factory=list)  # oldest first
    document: Document | None = None  # of kind NodeGroup: the user's own, or decoded from a provisioner's files
    min_size: int | None = None  # None when the input does not say
    max_size: int | None = None
    max_origin: Origin = field(default_factory=Origin)
    cloud_name: str = ""  # if the cloud knows it by another name
    unlisted: int = 0  # members whose Node is not in the input

    @property
    def ref(self) -> str:
        return f"nodegroup/{self.name}"

    @property
    def size(self) -> int:
        return len(self.nodes) + self.unlisted

    @property
    def zones(self) -> list[str]:
        """Where it launches; a lone empty name if nothing says."""
        if self.document is None:
            return list(self._by_zone)
        written = self.document.view(NodeGroupObject).spec.zones
        return list(written) or [zone for zone in self._by_zone if zone] or [""]

    @cached_property
    def _by_zone(self) -> dict[str, list[Node]]:
        return by_zone(self.nodes)

    def new_nodes(self, cluster: Cluster, hooks: Hooks, zone: str = "") -> Iterator[Node]:
        """Its next nodes, without end, each in its emptiest zone. A document's can be held to one zone."""
        if self.document is None:
            yield from copies(cluster, self.nodes)
            return
        typed = self.document.view(NodeGroupObject)
        sizes = Counter({name: len(own) for name, own in self._by_zone.items()})
        for name in unused_names(cluster, f"{self.name}-"):
            home = zone or min(typed.spec.zones, key=sizes.__getitem__, default="")
            sizes[home] += 1
            node = typed.node(name, home)
            for finisher in hooks.all(NodeFinisher):
                node = finisher.finish_node(cluster, self.document, node)
            yield node

    def templates(self, scratch: Cluster, hooks: Hooks) -> list[NodeTemplate]:
        """One for each of its zones. Making the samples leaves traces, so `scratch` should be a fork."""
        peers, templates = self._by_zone, []
        for zone in self.zones:
            own = peers.get(zone, [])
            if self.document:
                make = partial(self.new_nodes, hooks=hooks, zone=zone)
            else:
                make = partial(copies, models=[_healthiest(own)])
            sample = next(make(scratch))
            templates.append(NodeTemplate(sample, make, len(own)))
        return templates


@runtime_checkable
class GroupOwner(Protocol):
    def own_groups(self, cluster: Cluster) -> Iterable[NodeGroup]:
        """The groups whose members it knows by other evidence than their labels."""


def node_groups(cluster: Cluster, hooks: Hooks) -> dict[str, NodeGroup]:
    """Every group, by name. Each node is in one: that of the platform that claims it, or else that of its labels."""
    groups = {group.name: group for owner in hooks.all(GroupOwner) for group in owner.own_groups(cluster)}
    claimed = {node.name: group.name for group in groups.values() for node in group.nodes}
    for document in cluster.objects.all("NodeGroup"):
        groups[document.name] = _described(document, [])
    members: dict[str, list[Node]] = {name: [] for name in groups}
    nodes, pools = cluster.nodes, cluster.nodes.column(pool_of, pool_of)  # an autoscaler asks at every scale-up
    pool_names = [str(name) for name in pools.values]
    codes = pools.codes.tolist()
    for name, row in nodes.rows.items():
        members.setdefault(claimed.get(name) or pool_names[codes[row]], []).append(nodes.by_row[row])
    return {name: replace(groups.get(name) or NodeGroup(name), nodes=nodes) for name, nodes in members.items()}


def counted_by(cluster: Cluster, document: Document) -> NodeGroup:
    """The part of a group that a document's `count` is about. It adds to a pool of the same name in a dump."""
    return _described(document, [node for node in cluster.nodes.all() if node.labels.get(NODE_GROUP) == document.name])


def _described(document: Document, nodes: list[Node]) -> NodeGroup:
    spec, origin = document.view(NodeGroupObject).spec, Origin(document, ("spec", "maxCount"))
    return NodeGroup(document.name, nodes, document, spec.min_count, spec.max_count, origin)


def group_document(cluster: Cluster, name: str) -> Document | None:
    return cluster.objects.get("NodeGroup", f"nodegroup/{name}")


def document_of(cluster: Cluster, node: Node) -> Document | None:
    """The NodeGroup document that describes this node."""
    return group_document(cluster, node.labels.get(NODE_GROUP, ""))


def as_member(document: Document, group: str) -> Document:
    """A Node of the input, as one of those that a decoded NodeGroup document counts."""
    node = document.view(Node)
    node = node.with_labels(node.labels | {NODE_GROUP: group})
    data = document.data | {"metadata": document.data["metadata"] | {"labels": node.labels}}
    return Document(document.api_version, document.kind, node, data, document.source)


def copies(cluster: Cluster, models: list[Node]) -> Iterator[Node]:
    """New nodes like these, without end, each in the zone that has the fewest."""
    newest = {zone: pristine(peers[-1]) for zone, peers in by_zone(models).items()}
    sizes = Counter(node.zone for node in models)
    for name in unused_names(cluster, f"{pool_of(models[0])}-new"):
        zone = min(newest, key=sizes.__getitem__)
        sizes[zone] += 1
        model = newest[zone]
        copy_csi_node(cluster, model, name)
        yield model.renamed(name)


def copy_csi_node(cluster: Cluster, model: Node, name: str) -> None:
    """Give a new node the volume drivers and limits of its model."""
    if csi_node := cluster.objects.get("CSINode", f"csinode/{model.name}"):
        cluster.objects.put(Document.of(csi_node.data | {"metadata": {"name": name}}))


def pristine(node: Node) -> Node:
    """Without all that tells of its own state and history."""
    labels, annotations = inheritable(node.labels), inheritable(node.metadata.annotations)
    taints = tuple(taint for taint in node.spec.taints if not is_transient(taint))
    return Node(
        metadata=ObjectMeta(name=node.name, labels=labels, annotations=annotations),
        spec=NodeSpec(taints=taints, provider_id=node.spec.provider_id, pod_cidr=node.spec.pod_cidr),
        status=structs.replace(node.status, conditions=(), images=()),
    )


def _healthiest(nodes: list[Node]) -> Node:
    """The first of the best: ready counts for more than open to pods."""
    ready_and_open = (node for node in nodes if not node.spec.unschedulable and node.readiness == "True")
    ready = (node for node in nodes if node.readiness == "True")
    open_to_pods = (node for node in nodes if not node.spec.unschedulable)
    return next(chain(ready_and_open, ready, open_to_pods, nodes))


def by_zone(nodes: Iterable[Node]) -> dict[str, list[Node]]:
    found: dict[str, list[Node]] = {}
    for node in nodes:
        found.setdefault(node.zone, []).append(node)
    return found


def unused_names(cluster: Cluster, prefix: str) -> Iterator[str]:
    nodes = cluster.nodes
    taken = nodes.cached("names ever used", lambda: set(nodes.name_by_row))
    return (name for number in count(1) if (name := f"{prefix}{number}") not in taken)
