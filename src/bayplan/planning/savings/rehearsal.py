"""Carrying moves out in a full simulation, with no autoscaler to make up for a mistake."""

from collections import Counter
from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.controllers import node_lifecycle
from bayplan.kube.node import Node
from bayplan.planning.inputs import Listener
from bayplan.platforms import HOOKS
from bayplan.simulation.draining import drain, is_evictable, update_nodes
from bayplan.simulation.hooks import Hooks, NodeSupplier
from bayplan.simulation.node_groups import copy_csi_node
from bayplan.simulation.steps import SECONDS_BETWEEN_STEPS
from bayplan.simulation.what_if import WhatIf

_SPARE_ONE_IN = 50


class Move(NamedTuple):
    old: Node
    new: Node | None = None


class Outcome(NamedTuple):
    moves: list[Move]  # those that work, all together
    cluster: Cluster  # after them, with the old nodes empty and cordoned
    failed: dict[str, str]  # by node, the workload that its drain left short


def rehearse(cluster: Cluster, moves: list[Move], seed: int, listener: Listener) -> Outcome:
    """Moves that do harm are dropped, and the rest tried afresh, until a whole run does none."""
    hooks = Hooks([each for each in HOOKS.platforms if not isinstance(each, NodeSupplier)]).pinned(cluster)
    failed: dict[str, str] = {}
    while moves:
        run = WhatIf(cluster, hooks, seed)
        harmful = _carry_out(run, cluster, moves, listener)
        if not harmful:
            return Outcome(moves, run.cluster, failed)
        failed |= harmful
        moves = [move for move in moves if move.old.name not in harmful]
        # A run over many nodes is dear, so leave a little room that spares the next one from failing as well.
        del moves[len(moves) - min(len(harmful), len(moves) // _SPARE_ONE_IN) :]
    return Outcome([], cluster, failed)


def _carry_out(run: WhatIf, before: Cluster, moves: list[Move], listener: Listener) -> dict[str, str]:
    """As `--drain` does: all are cordoned, then each is drained. One that does harm is opened again."""
    cluster, harmful = run.cluster, dict[str, str]()
    lost: Counter[str] = Counter()  # for good, and so no later move's fault
    cluster.now += SECONDS_BETWEEN_STEPS
    update_nodes(cluster, (move.old.name for move in moves), node_lifecycle.cordoned)
    for done, (old, new) in enumerate(moves):
        listener.progress("Draining nodes", done, len(moves))
        if new:
            copy_csi_node(cluster, old, new.name)
            cluster.put_nodes([new])
            run.settle()
        guests = [pod.cls.owner for pod in cluster.pods.on(cluster.nodes.rows[old.name]) if is_evictable(pod)]
        if not guests:
            continue
        drain(run, [old.name])
        staying = [pod.cls.owner for pod in cluster.pods.on(cluster.nodes.rows[old.name]) if is_evictable(pod)]
        watched = dict.fromkeys([*guests, *(pod.cls.owner for pod in cluster.pods.unbound.values())])
        short = [ref for ref in watched if _running(cluster, ref) + lost[ref] < _running(before, ref)]
        if short or staying:
            harmful[old.name] = (short or staying)[0]
            update_nodes(cluster, [old.name], node_lifecycle.uncordoned)
            run.settle()
            for ref in short:
                lost[ref] = max(_running(before, ref) - _running(cluster, ref), 0)
    return harmful


def _running(cluster: Cluster, ref: str) -> int:
    return sum(pod.running for pod in cluster.pods.of(ref))
