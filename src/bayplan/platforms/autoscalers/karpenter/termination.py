"""How Karpenter takes a node away once that is decided, and what keeps it from deciding so."""

from collections.abc import Mapping

from bayplan.cluster.memory import Slot
from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.controllers import node_lifecycle
from bayplan.kube.node import Node
from bayplan.platforms.autoscalers.blockers import DO_NOT_DISRUPT, Rules
from bayplan.platforms.autoscalers.karpenter.api import AUTO_CLASS, DISRUPTED
from bayplan.platforms.autoscalers.karpenter.claims import claim_of
from bayplan.platforms.autoscalers.karpenter.drift import Blueprint
from bayplan.platforms.autoscalers.karpenter.pools import NodePool
from bayplan.platforms.autoscalers.karpenter.records import Held, Turnover
from bayplan.platforms.autoscalers.records import Blocker
from bayplan.simulation.draining import drain, is_evictable, update_nodes
from bayplan.simulation.run import Run

MADE_FROM: Slot[dict[str, Blueprint]] = Slot()  # for each node whose pool or class a step has changed
TERMINATING: Slot[dict[str, NodePool]] = Slot()  # nodes that were to go in an earlier step, and are still there
_CRITICAL = ("system-cluster-critical", "system-node-critical")


def has_grace_period(cluster: Cluster, pool: NodePool, node: Node) -> bool:
    """A node keeps the one that it was made with, so adding one to the pool frees no node that is there."""
    if pool.class_kind == AUTO_CLASS:
        return True
    claim, blueprint = claim_of(cluster, node), cluster.platform_state.get(MADE_FROM, {}).get(node.name)
    spec = claim.spec if claim else (blueprint.pool if blueprint else pool).template
    return bool(spec.termination_grace_period)


def blockers(rules: Rules, pool: NodePool, node: Node) -> list[Blocker]:
    """A grace period overrides the pods' reasons, and never the node's own."""
    forced = has_grace_period(rules.cluster, pool, node)
    return [blocker for blocker in rules.blockers(node) if not forced or blocker.pod is None]


def guests(cluster: Cluster, name: str) -> list[Pod]:
    return [pod for pod in cluster.pods.on(cluster.nodes.rows[name]) if is_evictable(pod) and not pod.terminating]


def taint(cluster: Cluster, names: list[str]) -> None:
    update_nodes(cluster, names, lambda node: node_lifecycle.with_taint(node, DISRUPTED))


def terminate(run: Run, nodes: Mapping[str, tuple[NodePool, Turnover]], known_pods: int) -> None:
    """Drain these nodes together and remove them. Pods with a later ID than `known_pods` have moved already."""
    cluster, names = run.cluster, list(nodes)
    taint(cluster, names)
    were = {name: guests(cluster, name) for name in names}
    up = [name for name in names if cluster.nodes[cluster.nodes.rows[name]].readiness != "Unknown"]
    drain(run, up, lambda pod: _is_evicted(pod) and pod.cls.spec.priority_class_name not in _CRITICAL)
    if critical := [name for name in up if run.log.drained[name] and any(map(_is_evicted, guests(cluster, name)))]:
        drain(run, critical, _is_evicted)
    gone = []
    for name, (pool, turnover) in nodes.items():
        left = [pod for pod in guests(cluster, name) if name in up and not _tolerates_taint(pod)]
        run.log.drained[name] = not left or has_grace_period(cluster, pool, cluster.nodes[cluster.nodes.rows[name]])
        if run.log.drained[name]:
            run.log.blocked.pop(name, None)
            turnover.forced += left
            turnover.gone.append(name)
            gone.append(name)
        else:
            blocker = next((each for each in Rules(cluster).blockers(cluster.nodes[left[0].row]) if each.pod), None)
            turnover.held[name] = Held("blocker", str(blocker or "its drain does not finish"), blocker=blocker)
        moved = [pod for pod in were[name] if run.log.drained[name] or not cluster.pods.current(pod)]
        turnover.pods += sum(pod.id <= known_pods for pod in moved)
    cluster.remove_nodes(gone)
    waiting = cluster.platform_state.get(TERMINATING, {}) | {name: pool for name, (pool, _) in nodes.items()}
    cluster.platform_state[TERMINATING] = {name: pool for name, pool in waiting.items() if name in cluster.nodes.rows}
    run.settle()


def _is_evicted(pod: Pod) -> bool:
    return is_evictable(pod) and not _tolerates_taint(pod) and pod.annotations.get(DO_NOT_DISRUPT) != "true"


def _tolerates_taint(pod: Pod) -> bool:
    """Such a pod would only come back, so it goes with the node."""
    return any(toleration.tolerates(DISRUPTED) for toleration in pod.cls.spec.tolerations)
