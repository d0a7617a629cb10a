"""What Karpenter does to the nodes of a pool in one step, as data for findings and cures."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bayplan.cluster.pods import Pod
from bayplan.kube.document import Origin
from bayplan.platforms.autoscalers.records import Blocker


class Cause(NamedTuple):
    """Why a node is to go."""

    text: str
    origin: Origin = Origin()
    certain: bool = True


class Held(NamedTuple):
    """Why it stays. `paused` is a disruption budget of 0, which is the owner's own wish."""

    kind: Literal["paused", "stopped", "budget", "limit", "blocker", "unfit"]
    text: str
    origin: Origin = Origin()
    blocker: Blocker | None = None
    pod: Pod | None = None  # that would fit nowhere


@dataclass
class Turnover:
    """It goes in the step's log."""

    pool: str
    action: Literal["replace", "remove"]
    causes: dict[str, list[Cause]]  # by node
    asked: bool = False  # by the step itself, as with --replace
    gone: list[str] = field(default_factory=list)
    held: dict[str, Held] = field(default_factory=dict)
    pods: int = 0  # each counts once, however often it has to move
    at_once: int = 0
    forced: list[Pod] = field(default_factory=list)  # deleted when the grace period ran out

    def reasons(self) -> list[Cause]:
        return list(dict.fromkeys(cause for causes in self.causes.values() for cause in causes))
