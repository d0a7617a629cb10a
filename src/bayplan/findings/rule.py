"""What a finding's module provides."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from bayplan.findings.context import Context
from bayplan.results.plan import Location, Severity


@dataclass(frozen=True)
class Problem:
    """A finding before it is compared with those of the state before."""

    severity: Severity
    object: str
    message: str  # stands alone, and names the cause
    pods: int = 0
    details: list[str] = field(default_factory=list)
    help: str = ""  # the remedy
    source: Location | None = None
    explains: tuple[str, ...] = ()  # other objects whose general findings this one accounts for


@dataclass(frozen=True)
class Rule:
    code: str
    summary: str
    explanation: str
    check: Callable[[Context], Iterable[Problem]]
    # The more general findings that it makes redundant, on its own object and on those that it explains.
    supersedes: tuple[str, ...] = ()
    damage: bool = False  # it reports harm done, and not advice. A sweep runs only these
    event: bool = False  # it reports something that happened in the step, so it is new each time
    no_start: str = ""  # the value of `Pod.cannot_start` that it explains


# What a finding that explains a workload's stuck pods supersedes.
STUCK = ("unschedulable", "rollout-stalled")
