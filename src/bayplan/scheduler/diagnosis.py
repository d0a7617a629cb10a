"""Why a pod fits where it does, drawn from the checks and scorers that decide it."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from bayplan.cluster.nodes import Ints, Mask
from bayplan.scheduler.cycle import Cycle
from bayplan.scheduler.framework import Check
from bayplan.scheduler.plugins import node_affinity

NOT_NAMED = "node(s) didn't satisfy plugin(s) [NodeAffinity]"


class Obstacle(NamedTuple):
    check: Check
    rows: Ints


def considered(cycle: Cycle, target: str = "") -> Mask:
    """The nodes that the scheduler looks at: all, unless the pod names some."""
    names = [target] if target else node_affinity.named_nodes(cycle.cls.spec)
    return cycle.cluster.nodes.present if names is None else cycle.cluster.nodes.only(names)


def upstream_message(cycle: Cycle, target: str = "") -> str | None:
    """The first sentence of kube-scheduler's FailedScheduling message; None if the pod fits."""
    nodes = cycle.cluster.nodes
    within = considered(cycle, target)
    if (cycle.feasible & within).any():
        return None
    if not nodes.rows:
        return "no nodes available to schedule pods"
    reasons = [check.reason for check in cycle.checks if check.upfront][:1]
    if not reasons:
        counts = Counter({NOT_NAMED: len(nodes.rows) - int(within.sum())})
        for check, rejected in cycle.rejections():
            counts[check.reason] += int((rejected & within).sum())
        reasons = sorted(f"{count} {reason}" for reason, count in counts.items() if count)
    return f"0/{len(nodes.rows)} nodes are available: {', '.join(reasons)}."


def obstacles(cycle: Cycle, within: Mask) -> list[Obstacle]:
    """Each of these nodes under the first check that it fails, in the order of the filters."""
    upfront = [check for check in cycle.checks if check.upfront]
    found = []
    for check in upfront or cycle.checks:
        rows = np.flatnonzero(within & ~check.ok)
        if len(rows):
            found.append(Obstacle(check, rows))
            within = within & check.ok
    return found


def weighted_scores(cycle: Cycle, rows: Ints) -> dict[str, Ints]:
    """Each plugin's weighted score for these feasible nodes, as the scheduler would rank them against each other."""
    scorers = cycle.scorers.items() if len(rows) else ()
    return {name: scorer.scores(rows) * cycle.profile.weights[name] for name, scorer in scorers if not scorer.skipped}
