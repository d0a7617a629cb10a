"""The node groups that cluster-autoscaler manages."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.node import Node, NodeGroup
from bayplan.platforms.autoscalers.bounds import Bounds, listed_bounds, match
from bayplan.platforms.autoscalers.records import Origin
from bayplan.platforms.autoscalers.settings import Settings
from bayplan.platforms.autoscalers.templates import Template, by_zone, like
from bayplan.platforms.machines.objects import STATE
from bayplan.simulation import node_groups
from bayplan.simulation.hooks import Hooks
from bayplan.simulation.run import Run

_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")
_KARPENTER = ("karpenter.sh/nodepool", "karpenter.sh/provisioner-name")


class Group(NamedTuple):
    name: str
    nodes: list[Node]
    document: Document | None  # its NodeGroup
    least: int | None = None  # None when the input does not say
    most: int | None = None
    origin: Origin = Origin()  # of the maximum
    alias: str = ""

    @property
    def cloud_name(self) -> str:
        return self.alias or self.name

    @property
    def ref(self) -> str:
        return f"nodegroup/{self.name}"

    def templates(self, scratch: Run) -> list[Template]:
        """One for each of its zones."""
        peers = by_zone(self.nodes)
        if self.document is None:
            return [like(scratch, nodes) for nodes in peers.values()]
        zones = self.document.view(NodeGroup).spec.zones or [zone for zone in peers if zone] or [""]
        makers = {zone: partial(_new_nodes, self.document, zone) for zone in zones}
        return [Template(next(make(scratch)), make, len(peers.get(zone, ()))) for zone, make in makers.items()]


def managed_groups(cluster: Cluster, hooks: Hooks, settings: Settings) -> tuple[list[Group], list[Bounds]]:
    """The groups that it manages or may manage, and those that it names but the input does not show."""
    documents = {document.name: document for document in cluster.objects.all("NodeGroup")}
    members = _members(cluster, hooks, documents)
    listed, complete = listed_bounds(cluster, settings)
    matched, strays = match(listed, members)
    if complete and len(listed) == len(strays) == 1 and (only := _only_pool(members)) and only not in documents:
        cluster.note(f"nodegroup/{only}", f"estimate: as the only pool, it is taken to be the group {strays[0].name}")
        matched, strays = {only: strays[0]}, []
    specs = {name: document.view(NodeGroup).spec for name, document in documents.items()}
    # Where some NodeGroups have a maximum, the others are meant to keep their size.
    some_bounded = any(spec.max_count is not None for spec in specs.values())
    groups = []
    for name, nodes in sorted(members.items()):
        document, spec = documents.get(name), specs.get(name)
        if name in matched:
            groups.append(Group(name, nodes, document, *matched[name][1:], alias=matched[name].name))
        elif (complete and not strays) or any(map(_is_never_scaled, nodes)):
            continue
        elif spec is None:
            groups.append(Group(name, nodes, None))
        elif spec.max_count is not None or spec.min_count is not None or not some_bounded:
            origin = Origin(document, ("spec", "maxCount"))
            groups.append(Group(name, nodes, document, spec.min_count, spec.max_count, origin))
    return groups, strays


def _members(cluster: Cluster, hooks: Hooks, documents: dict[str, Document]) -> dict[str, list[Node]]:
    fleet = cluster.platform_state.get(STATE)
    machines = {m.node: fleet.title(m.built) for own in fleet.machines.values() for m in own} if fleet else {}
    members: dict[str, list[Node]] = {name: [] for name in documents}
    for node in cluster.nodes.all():
        if not any(label in node.labels for label in _KARPENTER):
            members.setdefault(machines.get(node.name) or hooks.pool_of(node), []).append(node)
    return members


def _only_pool(members: dict[str, list[Node]]) -> str | None:
    pools = [name for name, nodes in members.items() if not any(map(_is_never_scaled, nodes))]
    return pools[0] if len(pools) == 1 else None


def _is_never_scaled(node: Node) -> bool:
    labels = node.labels
    return (
        any(label in labels for label in _CONTROL_PLANE)
        or labels.get("kubernetes.io/role") == "master"
        or labels.get("eks.amazonaws.com/compute-type") in ("fargate", "hybrid")
        or labels.get("type") == "virtual-kubelet"
    )


def _new_nodes(group: Document, zone: str, run: Run) -> Iterator[Node]:
    return node_groups.new_nodes(run.cluster, run.hooks, group, zone or None)
