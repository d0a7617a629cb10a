"""Growing, shrinking and replacing groups of nodes."""

from collections import Counter
from collections.abc import Iterator
from itertools import count, islice

from msgspec.structs import replace

from bayplan.cluster.state import Cluster
from bayplan.controllers import node_lifecycle
from bayplan.kube.document import Document
from bayplan.kube.meta import ObjectMeta
from bayplan.kube.node import HOSTNAME, NODE_GROUP, ZONE, Node, NodeGroup, NodeSpec
from bayplan.kube.taints import Taint
from bayplan.simulation import limits
from bayplan.simulation.draining import drain, update_nodes
from bayplan.simulation.hooks import Hooks, NodeFinisher
from bayplan.simulation.run import Run
from bayplan.simulation.step_hooks import NodeReplacer

# Taints that tell of one node's present state, which a new node would not inherit.
_STATE_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "ToBeDeletedBy", "DeletionCandidateOf")


def is_passing(taint: Taint) -> bool:
    return taint.key.startswith(_STATE_TAINTS)


def group_document(cluster: Cluster, name: str) -> Document | None:
    return cluster.objects.get("NodeGroup", f"nodegroup/{name}")


def members(cluster: Cluster, hooks: Hooks, group: str) -> list[Node]:
    """Oldest first. A group is a NodeGroup, or else a pool of the nodes in the input."""
    if group_document(cluster, group):
        return [node for node in cluster.nodes.all() if node.labels.get(NODE_GROUP) == group]
    return [node for node in cluster.nodes.all() if hooks.pool_of(node) == group]


def missing_nodes(cluster: Cluster, hooks: Hooks, group: Document, size: int) -> list[Node]:
    return list(islice(new_nodes(cluster, hooks, group), max(size - len(members(cluster, hooks, group.name)), 0)))


def new_nodes(cluster: Cluster, hooks: Hooks, group: Document, zone: str | None = None) -> Iterator[Node]:
    """The next nodes of a NodeGroup, without end. Each goes to its emptiest zone, unless one is given."""
    typed, finishers = group.view(NodeGroup), hooks.all(NodeFinisher)
    taken = {node.name for node in cluster.nodes.by_row}
    sizes = Counter(node.labels.get(ZONE) for node in members(cluster, hooks, group.name))
    for number in (n for n in count(1) if f"{group.name}-{n}" not in taken):
        home = zone or min(typed.spec.zones, key=sizes.__getitem__, default=None)
        sizes[home] += 1
        node = typed.node(number, home)
        for finisher in finishers:
            node = finisher.finish_node(cluster, group, node)
        yield node


def successor(run: Run, old: Node) -> Node:
    """A new node like an old one, as its group would make it now. It is not yet in the cluster."""
    cluster = run.cluster
    if group := group_document(cluster, old.labels.get(NODE_GROUP, "")):
        zone = old.labels.get(ZONE)
        return next(new_nodes(cluster, run.hooks, group, zone if zone in group.view(NodeGroup).spec.zones else None))
    return next(copies(run, [old]))


def copies(run: Run, models: list[Node]) -> Iterator[Node]:
    """New nodes like these, without end, each in the zone that has the fewest."""
    cluster = run.cluster
    taken = {node.name for node in cluster.nodes.by_row}
    by_zone = {node.labels.get(ZONE): node for node in models}
    sizes = Counter(node.labels.get(ZONE) for node in models)
    pool = run.hooks.pool_of(models[0]) or "node"
    for name in (name for n in count(1) if (name := f"{pool}-new{n}") not in taken):
        zone = min(by_zone, key=sizes.__getitem__)
        sizes[zone] += 1
        model = by_zone[zone]
        if csi_node := cluster.objects.get("CSINode", f"csinode/{model.name}"):
            cluster.objects.put(Document.of(csi_node.data | {"metadata": {"name": name}}))
        yield Node(
            metadata=ObjectMeta(
                name=name, labels=model.labels | {HOSTNAME: name}, annotations=model.metadata.annotations
            ),
            spec=NodeSpec(
                taints=tuple(taint for taint in model.spec.taints if not is_passing(taint)),
                provider_id=model.spec.provider_id,
                pod_cidr=model.spec.pod_cidr,
            ),
            status=replace(model.status, conditions=(), images=()),
        )


def resize(run: Run, group: str, size: int) -> None:
    """Grow evenly over the zones, or drain and remove the newest nodes."""
    cluster, nodes = run.cluster, members(run.cluster, run.hooks, group)
    if size > len(nodes):
        document = group_document(cluster, group)
        source = new_nodes(cluster, run.hooks, document) if document else copies(run, nodes)
        cluster.put_nodes(list(islice(source, size - len(nodes))))
        limits.check_pods(cluster)
    leaving = [node.name for node in nodes[size:]]
    update_nodes(cluster, leaving, node_lifecycle.cordoned)
    for name in reversed(leaving):
        retire(run, name)
    run.settle()


def retire(run: Run, name: str) -> bool:
    """Drain a node and remove it. One that is down has nothing to wait for. Returns whether it went."""
    node = run.cluster.nodes.get(name)
    if node is None:
        return True
    if node.readiness != "Unknown" and not drain(run, [name]):
        return False
    run.cluster.remove_nodes([name] if name in run.cluster.nodes.rows else [])
    return True


def replace_nodes(run: Run, names: list[str]) -> None:
    """Unless a platform has its own way: cordon all, then one at a time add a node and drain an old one."""
    for replacer in run.hooks.all(NodeReplacer):
        names = replacer.replace_nodes(run, names)
    update_nodes(run.cluster, names, node_lifecycle.cordoned)
    for old in filter(None, map(run.cluster.nodes.get, names)):
        run.cluster.put_nodes([successor(run, old)])
        run.settle()
        if not retire(run, old.name):
            break
    run.settle()


def regroup(run: Run, old: Document | None, new: Document) -> None:
    """Follow a changed NodeGroup. New labels and taints apply in place; a new size or zones need new nodes."""
    cluster, spec = run.cluster, new.view(NodeGroup).spec
    was = old.view(NodeGroup).spec if old else spec
    nodes = members(cluster, run.hooks, new.name)
    if nodes and (was.labels, was.taints) != (spec.labels, spec.taints):
        assert old is not None
        cluster.put_nodes([_relabelled(node, old.view(NodeGroup), new.view(NodeGroup)) for node in nodes])
    if spec.count < len(nodes):
        resize(run, new.name, spec.count)
    resized = (was.size, was.instance_type) != (spec.size, spec.instance_type)
    kept = members(cluster, run.hooks, new.name)[: spec.count]
    replace_nodes(run, [n.name for n in kept if resized or (spec.zones and n.labels.get(ZONE) not in spec.zones)])
    if spec.count > len(nodes):
        resize(run, new.name, spec.count)


def _relabelled(node: Node, before: NodeGroup, after: NodeGroup) -> Node:
    was, now = before.node(0), after.node(0)
    dropped = before.spec.labels.keys() - after.spec.labels.keys()
    labels = {key: value for key, value in node.labels.items() if key not in dropped} | after.spec.labels
    labels |= {key: value for key, value in now.labels.items() if key in dropped} | {HOSTNAME: node.labels[HOSTNAME]}
    taints = tuple(taint for taint in node.spec.taints if taint not in was.spec.taints) + now.spec.taints
    return replace(node, metadata=replace(node.metadata, labels=labels), spec=replace(node.spec, taints=taints))
