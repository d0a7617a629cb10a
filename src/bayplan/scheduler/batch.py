"""Choosing nodes for a run of pods of one class in one call to the kernel."""

import math
from functools import lru_cache
from random import Random

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from bayplan.scheduler.cycle import NO_ROOM, NOT_SAMPLED, OUTSCORED, Cycle
from bayplan.scheduler.framework import all_ok
from bayplan.scheduler.kernel import library
from bayplan.scheduler.kernel.rules import DomainLimit, NodeLimit, Rules

_MISSED = ("", OUTSCORED, NOT_SAMPLED, NO_ROOM)  # by the kernel's code


def possible(cycle: Cycle) -> bool:
    return library.AVAILABLE and cycle.reusable and bool(np.count_nonzero(cycle.feasible))


def choose(cycle: Cycle, pods: int, start: int, rng: Random) -> tuple[list[int], list[str], int]:
    """A row and a missed preference for each pod until one fits nowhere, and where the next search begins.

    They are what `Cycle.sample` and `Cycle.pick` would give. This uses up the cycle, and binds nothing.
    """
    rows, missed, start = library.choose(_rules(cycle), pods, start, rng)
    return rows, [_MISSED[code] for code in missed], start


def _rules(cycle: Cycle) -> Rules:
    nodes, preference = cycle.cluster.nodes, cycle.preference
    limits = [limit.for_kernel() for limit in cycle.limits]
    by_domain = [rule for rule in limits if isinstance(rule, DomainLimit)]
    others = (limit for limit, rule in zip(cycle.limits, limits, strict=True) if not isinstance(rule, DomainLimit))
    return Rules(
        rows=len(nodes),
        nodes=len(nodes.rows),
        order=nodes.two_laps,
        open=all_ok(others, cycle.eligible) if by_domain else cycle.feasible,
        sample_size=cycle.sample_size,
        logs=_logs(cycle.sample_size),
        node_limits=[rule for rule in limits if isinstance(rule, NodeLimit)],
        domain_limits=by_domain,
        scorers=[replace(scorer.for_kernel(), weight=weight) for scorer, weight in cycle.deciding_scorers()],
        preference=preference,
        most_preferred=0 if preference is None else int(preference.max()),
    )


@lru_cache(maxsize=16)
def _logs(most: int) -> NDArray[np.float64]:
    return np.array([math.log(count + 2) for count in range(most + 1)])
