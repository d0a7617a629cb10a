"""The node groups that cluster-autoscaler manages."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from bayplan.cluster.state import Cluster
from bayplan.kube.node import Node
from bayplan.platforms.autoscalers import from_zero
from bayplan.platforms.autoscalers.bounds import Bounds, listed_bounds, match
from bayplan.platforms.autoscalers.settings import Settings
from bayplan.simulation.hooks import Hooks
from bayplan.simulation.node_groups import NodeGroup, node_groups

_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")
_KARPENTER = ("karpenter.sh/nodepool", "karpenter.sh/provisioner-name")


def managed_groups(cluster: Cluster, hooks: Hooks, settings: Settings) -> tuple[list[NodeGroup], list[Bounds]]:
    """The groups that it manages or may manage, and those that it names but the input does not show."""
    of_karpenter, fixed_nodes = cluster.nodes.those(_is_karpenters), cluster.nodes.those(is_never_scaled)
    groups = {group.name: group for group in _without(of_karpenter, node_groups(cluster, hooks).values())}
    scalable = [each for each in groups.values() if not (fixed_nodes and any(map(is_never_scaled, each.nodes)))]
    listed, complete = listed_bounds(cluster, settings)
    matched, strays = match(listed, groups)
    described = {each: group for each in strays if (group := from_zero.by_annotations(each))}
    strays = [each for each in strays if each not in described]
    if complete and len(listed) == len(strays) == len(scalable) == 1 and scalable[0].document is None:
        cluster.note(scalable[0].ref, f"estimate: as the only pool, it is taken to be the group {strays[0].name}")
        matched, strays = {scalable[0].name: strays[0]}, []
    managed = [matched[name].imposed_on(groups[name]) for name in matched] + list(described.values())
    if strays or not complete:
        # Where some documents give a maximum, those with no bounds are meant to keep their size.
        some_bounded = any(group.max_size is not None for group in groups.values())
        for group in scalable:
            fixed = group.document and some_bounded and group.min_size is None and group.max_size is None
            if group.name not in matched and not fixed:
                managed.append(group)
    return sorted(managed, key=lambda group: group.name), strays


def _is_karpenters(node: Node) -> bool:
    return any(label in node.labels for label in _KARPENTER)


def _without(others: list[Node], groups: Iterable[NodeGroup]) -> Iterator[NodeGroup]:
    names = {node.name for node in others}
    for group in groups:
        nodes = [node for node in group.nodes if node.name not in names] if names else group.nodes
        if nodes or group.document:
            yield replace(group, nodes=nodes)


def is_never_scaled(node: Node) -> bool:
    labels = node.labels
    return (
        any(label in labels for label in _CONTROL_PLANE)
        or labels.get("kubernetes.io/role") == "master"
        or labels.get("eks.amazonaws.com/compute-type") in ("fargate", "hybrid")
        or labels.get("type") == "virtual-kubelet"
    )
