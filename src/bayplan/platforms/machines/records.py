"""What a rollout leaves in the log for findings and fixes."""

from dataclasses import dataclass
from typing import NamedTuple

from bayplan.platforms.machines.hardware import Affinity
from bayplan.platforms.machines.model import LEAST_WITHOUT_SURGE, Cause, Joining, MachineGroupSpec
from bayplan.results.words import count


@dataclass(frozen=True)
class Work:
    """What one group has to do."""

    group: MachineGroupSpec
    title: str
    count: int  # machines wanted
    create: int
    replace: int
    delete: int
    causes: list[Cause]  # of the replacements
    spares: int  # the fewest spare machines with which it can finish
    under_way: bool  # it had begun when the input was captured

    @property
    def can_do_without_surge(self) -> bool:
        """Whether `maxSurge: 0`, at `group.strategy.field`, is allowed and would save a spare machine."""
        allowed = not self.group.control_plane or self.count >= LEAST_WITHOUT_SURGE
        return allowed and self.replace > 0 and not self.group.strategy.unavailable


class Shortage(NamedTuple):
    """Too little hardware for the groups that share a selector."""

    affinity: Affinity
    work: list[Work]
    spare: int
    missing: int
    stalls: bool  # otherwise the groups get through, by taking turns or by going below strength
    preflight: str  # what EKS Anywhere's own check would say; empty if it passes, or there is none

    @property
    def label_column(self) -> str:
        """The missing machines' labels, as hardware.csv spells them."""
        return "|".join(f"{key}={value}" for key, value in self.affinity.labels.items())

    @property
    def wanted(self) -> str:
        machines = count(self.missing, "machine")
        return f"{machines} labelled {self.label_column}" if self.affinity.labels else machines


class ControlPlaneRoll(NamedTuple):
    work: Work
    closes: bool  # its new nodes have taints that the old ones lack
    opens: bool
    displaced: list[str]  # workloads that have pods there, and do not tolerate those taints


class Held(NamedTuple):
    """A rollout that waits for a machine."""

    work: Work
    joining: Joining | None
    unready: list[str]  # control-plane nodes


class Barred(NamedTuple):
    """A group that a preflight check keeps from making machines."""

    work: Work
    reason: str
