"""Growing, shrinking and replacing a group's nodes, where no platform has its own way."""

from itertools import islice
from typing import Protocol, runtime_checkable

from msgspec.structs import replace

from bayplan.cluster.state import Cluster
from bayplan.controllers import node_lifecycle
from bayplan.kube.document import Document
from bayplan.kube.node import HOSTNAME, Node, NodeGroupObject
from bayplan.simulation import limits
from bayplan.simulation.draining import drain, update_nodes
from bayplan.simulation.hooks import Hooks
from bayplan.simulation.log import Replacing
from bayplan.simulation.node_groups import NodeGroup, copies, counted_by, document_of
from bayplan.simulation.run import Run
from bayplan.simulation.step_hooks import NodeReplacer


@runtime_checkable
class GroupShrinker(Protocol):
    def shrink_group(self, run: Run, group: NodeGroup, size: int) -> bool:
        """Pick and end nodes in its own way, if the group is its own. Returns whether it is."""


def add_nodes(cluster: Cluster, hooks: Hooks, group: NodeGroup, number: int) -> None:
    cluster.put_nodes(list(islice(group.new_nodes(cluster, hooks), max(number, 0))))


def successor(run: Run, old: Node) -> Node:
    """A new node like an old one, as its group would make it now. It is not yet in the cluster."""
    document = document_of(run.cluster, old)
    if document is None:
        return next(copies(run.cluster, [old]))
    zone = old.zone if old.zone in document.view(NodeGroupObject).spec.zones else ""
    return next(counted_by(run.cluster, document).new_nodes(run.cluster, run.hooks, zone))


def resize(run: Run, group: NodeGroup, size: int) -> None:
    """Grow evenly over the zones, or shrink."""
    if size > group.size:
        add_nodes(run.cluster, run.hooks, group, size - group.size)
        limits.check_pods(run.cluster)
    if size >= group.size:
        run.settle()
    elif not any(shrinker.shrink_group(run, group, size) for shrinker in run.hooks.all(GroupShrinker)):
        drain_down(run, group, size)


def drain_down(run: Run, group: NodeGroup, size: int) -> None:
    """Drain and remove the newest nodes, as far as budgets allow."""
    leaving = [node.name for node in group.nodes[size:]]
    update_nodes(run.cluster, leaving, node_lifecycle.cordoned)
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
    run.log.records.append(Replacing(names))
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
    """Follow a changed NodeGroup document. Labels and taints apply in place; a new size or zones need new nodes."""
    cluster, spec = run.cluster, new.view(NodeGroupObject).spec
    was, group = (old or new).view(NodeGroupObject).spec, counted_by(cluster, new)
    relabel(cluster, old or new, new)
    if spec.count < group.size:
        resize(run, group, spec.count)
    resized = (was.size, was.instance_type) != (spec.size, spec.instance_type)
    kept = counted_by(cluster, new).nodes[: spec.count]
    replace_nodes(run, [node.name for node in kept if resized or (spec.zones and node.zone not in spec.zones)])
    if spec.count > group.size:
        resize(run, counted_by(cluster, new), spec.count)


def relabel(cluster: Cluster, old: Document, new: Document) -> None:
    """Carry an edit to a group's labels and taints over to its nodes."""
    before, after = old.view(NodeGroupObject), new.view(NodeGroupObject)
    nodes = counted_by(cluster, new).nodes
    if nodes and (before.spec.labels, before.spec.taints) != (after.spec.labels, after.spec.taints):
        cluster.put_nodes([_relabelled(node, before, after) for node in nodes])


def _relabelled(node: Node, before: NodeGroupObject, after: NodeGroupObject) -> Node:
    was, now = before.node(), after.node()
    dropped = before.spec.labels.keys() - after.spec.labels.keys()
    labels = {key: value for key, value in node.labels.items() if key not in dropped} | after.spec.labels
    labels |= {key: value for key, value in now.labels.items() if key in dropped}
    labels.pop(HOSTNAME, None)
    if HOSTNAME in node.labels:
        labels[HOSTNAME] = node.labels[HOSTNAME]
    taints = tuple(taint for taint in node.spec.taints if taint not in was.spec.taints) + now.spec.taints
    return replace(node.with_labels(labels), spec=replace(node.spec, taints=taints))
