"""Cordon and drain, as `kubectl drain --force --ignore-daemonsets --delete-emptydir-data` does."""

from collections.abc import Callable, Iterable
from typing import Protocol, runtime_checkable

from bayplan.cluster.budgets import BUDGET
from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.controllers import node_lifecycle
from bayplan.controllers.eviction import Denial, grant_evictions
from bayplan.kube.node import Node
from bayplan.simulation.log import Blocked
from bayplan.simulation.run import Run


@runtime_checkable
class BudgetKeeper(Protocol):
    """An operator that has its own way of letting its pods go."""

    def make_way(self, run: Run, waiting: list[Pod]) -> bool:
        """Act on the pods that a drain waits for, before each round of evictions. Returns whether it did."""

    def advise(self, cluster: Cluster, denial: Denial) -> str | None:
        """What to do about a drain that is blocked; None if the budget is not its own."""


def update_nodes(cluster: Cluster, names: Iterable[str], change: Callable[[Node], Node]) -> None:
    if nodes := [change(node) for name in names if (node := cluster.nodes.get(name))]:
        cluster.put_nodes(nodes)


def is_evictable(pod: Pod) -> bool:
    return bool(pod.node) and not pod.cls.daemon and not pod.static


def drain_in_turn(run: Run, names: list[str]) -> None:
    """One node after another. Those that have gone by their turn are passed over."""
    cluster = run.cluster
    loads = [sum(map(is_evictable, cluster.pods.on(cluster.nodes.rows.get(name, -1)))) for name in names]
    run.pods_to_come = sum(loads)
    for name, load in zip(names, loads, strict=True):
        run.pods_to_come -= load
        if name in cluster.nodes.rows:
            drain(run, [name])


def note_unseen_budgets(cluster: Cluster) -> None:
    cluster.note("poddisruptionbudgets", "the input has none; if the cluster has some, they could block the drain")


def drain(run: Run, names: list[str], evictable: Callable[[Pod], bool] = is_evictable) -> bool:
    """Empty these nodes at the same time, retrying for as long as that gets anywhere. Returns whether all did."""
    cluster = run.cluster
    update_nodes(
        cluster,
        [n for n in names if not cluster.nodes[cluster.nodes.rows[n]].spec.unschedulable],
        node_lifecycle.cordoned,
    )
    if BUDGET in cluster.unlisted - cluster.unread:
        note_unseen_budgets(cluster)
    pods = [pod for name in names for pod in cluster.pods.on(cluster.nodes.rows[name]) if evictable(pod)]
    while True:
        waiting = [pod for pod in cluster.pods.still_there(pods) if not pod.terminating]
        if any(keeper.make_way(run, waiting) for keeper in run.hooks.all(BudgetKeeper)):
            run.settle()
            continue
        turns, denials = grant_evictions(cluster, waiting)
        for turn in turns:
            for pod in cluster.pods.still_there(turn):
                cluster.delete(pod)
            run.respond()
        run.settle()
        if not denials or len(denials) == len(waiting):
            break
    left = list(cluster.pods.still_there(pods))
    for name in names:
        run.log.drained[name] = all(pod.node != name for pod in left)
        if not run.log.drained[name]:
            stuck = [pod for pod in left if pod.node == name and pod.terminating]
            run.log.blocked[name] = Blocked([denial for denial in denials if denial.pod.node == name], stuck)
    return not left
