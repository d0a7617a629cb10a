"""On what terms a group's nodes may be drained: its autoscaler's, if it has one, and always that no pod is lost."""

from collections.abc import Iterator
from typing import NamedTuple

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.kube.node import Node
from bayplan.platforms.autoscalers.blockers import SAFE_TO_EVICT, SCALE_DOWN_DISABLED, ClusterAutoscalerRules, Rules
from bayplan.platforms.autoscalers.groups import is_never_scaled, managed_groups
from bayplan.platforms.autoscalers.karpenter.pools import NodePool, node_pools
from bayplan.platforms.autoscalers.records import Blocker
from bayplan.platforms.autoscalers.settings import find_settings
from bayplan.results.words import with_article
from bayplan.simulation.hooks import Hooks
from bayplan.simulation.node_groups import node_groups


class CarefulRules(Rules):
    """For a person who drains a node: no pod may be lost, and a mark for either autoscaler is heeded."""

    def blockers(self, node: Node) -> Iterator[Blocker]:
        if node.metadata.annotations.get(SCALE_DOWN_DISABLED) == "true":
            yield Blocker("node-annotation", None, f"is annotated {SCALE_DOWN_DISABLED}")
        yield from super().blockers(node)

    def _verdict(self, pod: Pod) -> Blocker | None:
        if not self.must_move(pod):
            return super()._verdict(pod)
        if pod.annotations.get(SAFE_TO_EVICT) == "false":
            return Blocker("not-safe-to-evict", pod, 'is annotated safe-to-evict: "false"')
        return super()._verdict(pod) or self._by_owner(pod)

    def _by_owner(self, pod: Pod) -> Blocker | None:
        workload = self.cluster.workloads.get(pod.cls.owner)
        if workload and workload.traits.simulated:
            return None
        if workload is None or workload.traits.bare:
            return Blocker("no-controller", pod, "has no controller to replace it")
        return Blocker("custom-controller", pod, f"belongs to {with_article(workload.kind)}, which may not replace it")


class Terms(NamedTuple):
    ref: str
    nodes: list[Node]  # those that are looked at
    size: int
    least: int
    rules: tuple[Rules, ...]
    pool: NodePool | None = None

    def holds(self, cluster: Cluster, node: Node) -> dict[str, str]:
        """Each object that keeps the node, and why."""
        found: dict[str, str] = {}
        for rules in self.rules:
            for blocker in rules.blockers(node):
                found.setdefault(blocker.pod.ref if blocker.pod else f"node/{node.name}", str(blocker))
        if self.pool:
            busy = any(map(self.rules[0].must_move, cluster.pods.on(cluster.nodes.rows[node.name])))
            if setting := self.pool.spec.disruption.forbids("Underutilized" if busy else "Empty"):
                found[self.ref] = f"NodePool {self.pool.name} has {setting}"
        return found


def terms_of(cluster: Cluster, hooks: Hooks) -> list[Terms]:
    """Each node is in the first group that has it."""
    careful, found, taken = CarefulRules(cluster), list[Terms](), set[str]()

    def add(ref: str, members: list[Node], least: int | None, *rules: Rules, pool: NodePool | None = None) -> None:
        own = [node for node in members if node.name not in taken]
        taken.update(node.name for node in own)
        if nodes := [node for node in own if node.readiness == "True" and not is_never_scaled(node)]:
            found.append(Terms(ref, nodes, len(own), least or 0, rules, pool))

    for pool in node_pools(cluster):
        add(pool.ref, pool.group(cluster).nodes, pool.spec.replicas, careful, pool=pool)
    if settings := find_settings(cluster):
        own_rules = ClusterAutoscalerRules(cluster, settings)
        for group in managed_groups(cluster, hooks, settings)[0]:
            add(group.ref, group.nodes, group.min_size, own_rules, careful)
    for group in node_groups(cluster, hooks).values():
        add(group.ref, group.nodes, group.min_size, careful)
    return found
