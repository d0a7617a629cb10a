"""Carrying moves out in a full simulation, with no autoscaler to make up for a mistake."""

from collections import Counter
from math import ceil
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

MANY = 100  # moves; past it a rehearsal is dear
_WAVES = 3
_SMALL_WAVE = 30
_SPARE_ONE_IN = 50
_LAST_ONE_IN = 20  # this share of many removals is always drained node by node


class Move(NamedTuple):
    old: Node
    new: Node | None = None


class Outcome(NamedTuple):
    moves: list[Move]  # those that work, all together
    cluster: Cluster  # after them, with the old nodes empty and cordoned
    failed: dict[str, str]  # by node, the workload that its drain left short


def rehearse(cluster: Cluster, moves: list[Move], seed: int, listener: Listener) -> Outcome:
    """Moves that do harm are dropped, and the rest tried afresh, until a whole run does none."""
    hooks = _hooks(cluster)
    failed: dict[str, str] = {}
    hurried = len(moves) > MANY
    while moves:
        run = WhatIf(cluster, hooks, seed)
        harmful = _carry_out(run, cluster, _hurried(moves) if hurried else [[move] for move in moves], listener)
        if harmful is None:
            hurried = False
            continue
        if not harmful:
            return Outcome(moves, run.cluster, failed)
        failed |= harmful
        moves = [move for move in moves if move.old.name not in harmful]
        # A run over many nodes is dear, so leave a little room that spares the next one from failing as well.
        del moves[len(moves) - min(len(harmful), len(moves) // _SPARE_ONE_IN) :]
    return Outcome([], cluster, failed)


def rehearse_swaps(cluster: Cluster, moves: list[Move], seed: int, listener: Listener) -> list[Move]:
    """Many go in waves, which is much cheaper. A wave that does harm is halved, or if small rehearsed node by node."""
    if len(moves) <= MANY:
        return rehearse(cluster, moves, seed, listener).moves
    hooks, cluster, working = _hooks(cluster), WhatIf(cluster).cluster, []
    update_nodes(cluster, (move.old.name for move in moves), node_lifecycle.cordoned)
    size = ceil(len(moves) / _WAVES)
    while moves:
        wave, run = moves[:size], WhatIf(cluster, hooks, seed)
        if _carry_out(run, cluster, [wave], listener) == {}:
            outcome = Outcome(wave, run.cluster, {})
        elif size > _SMALL_WAVE:
            size //= 2
            continue
        else:
            outcome = rehearse(cluster, wave, seed, listener)
        cluster, moves = outcome.cluster, moves[size:]
        working += outcome.moves
    return working


def _hurried(moves: list[Move]) -> list[list[Move]]:
    """Waves while there is room to spare. Where it runs out, one node at a time shows which drain is too much."""
    cut = len(moves) - len(moves) // _LAST_ONE_IN
    first, size = moves[:cut], ceil(cut / _WAVES)
    return [first[start : start + size] for start in range(0, cut, size)] + [[move] for move in moves[cut:]]


def _hooks(cluster: Cluster) -> Hooks:
    return Hooks([each for each in HOOKS.platforms if not isinstance(each, NodeSupplier)]).pinned(cluster)


def _carry_out(run: WhatIf, before: Cluster, turns: list[list[Move]], listener: Listener) -> dict[str, str] | None:
    """As `--drain` does: all are cordoned, then drained in turn. A node whose drain does harm is opened again.

    Returns those nodes, each with the workload that it left short. None if a wave did harm, as no one node is to blame.
    """
    cluster, harmful = run.cluster, dict[str, str]()
    lost: Counter[str] = Counter()  # for good, and so no later turn's fault
    cluster.now += SECONDS_BETWEEN_STEPS
    update_nodes(cluster, (move.old.name for turn in turns for move in turn), node_lifecycle.cordoned)
    for done, turn in enumerate(turns):
        listener.progress("Draining nodes", done, len(turns))
        _add_replacements(run, turn)
        names = [move.old.name for move in turn]
        guests = _owners_on(cluster, names)
        if not guests:
            continue
        drain(run, names)
        watched = dict.fromkeys([*guests, *(pod.cls.owner for pod in cluster.pods.unbound.values())])
        short = [ref for ref in watched if _running(cluster, ref) + lost[ref] < _running(before, ref)]
        if harmed := short or _owners_on(cluster, names):
            if len(names) > 1:
                return None
            harmful[names[0]] = harmed[0]
            update_nodes(cluster, names, node_lifecycle.uncordoned)
            run.settle()
            for ref in short:
                lost[ref] = max(_running(before, ref) - _running(cluster, ref), 0)
    return harmful


def _add_replacements(run: WhatIf, moves: list[Move]) -> None:
    swaps = [(old, new) for old, new in moves if new]
    for old, new in swaps:
        copy_csi_node(run.cluster, old, new.name)
    if swaps:
        run.cluster.put_nodes(new for _, new in swaps)
        run.settle()


def _owners_on(cluster: Cluster, names: list[str]) -> list[str]:
    return [pod.cls.owner for name in names for pod in cluster.pods.on(cluster.nodes.rows[name]) if is_evictable(pod)]


def _running(cluster: Cluster, ref: str) -> int:
    return sum(pod.running for pod in cluster.pods.of(ref))
