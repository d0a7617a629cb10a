"""How many simulations a search may run. A count, and not a time, gives the same output on every machine."""

from dataclasses import dataclass
from typing import NamedTuple

from bayplan.planning.stages import Stage

_FOR_CURES = 1000
_LEAST = 9
_WORK = 15_000  # simulations beyond the least, times the size of each
_OVERHEAD = 40  # what a simulation of nothing costs, as a size


@dataclass
class Allowance:
    """What has been begun is finished, so it may be overdrawn."""

    left: int


class Allowances(NamedTuple):
    """Each purpose has its own, so that options which are merely told cannot crowd out a cure."""

    cures: Allowance
    runners_up: Allowance  # for findings that have a cure
    last_resorts: Allowance  # for those that have none

    @classmethod
    def usual(cls, size: int, trials: int | None = None) -> "Allowances":
        """`trials` replaces the limit that suits a cluster of this size."""
        limit = trials or _usual_trials(size)
        return cls(Allowance(max(limit, _FOR_CURES)), Allowance(limit), Allowance(limit))

    @classmethod
    def brief(cls, size: int) -> "Allowances":
        """For a caller that must stay nearly as quick as a plan: fewer, and for all purposes together."""
        shared = Allowance(_usual_trials(size) * 2 // 5)
        return cls(shared, shared, shared)


def _usual_trials(size: int) -> int:
    return _LEAST + _WORK // (size + _OVERHEAD)


def size_of(stage: Stage) -> int:
    """Its nodes and pods, which is what a simulation costs by."""
    cluster = stage.cluster
    return len(cluster.nodes) + sum(len(cluster.pods.of(ref)) for ref in cluster.workloads)
