"""What a cure's module provides: for one finding, the candidates that are worth simulating."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal, NamedTuple

from bayplan.cluster.workloads import Workload
from bayplan.cures.bisection import least
from bayplan.edits import Edit, NewObject
from bayplan.findings import replicas_exceed_eligible_nodes, rollout_stalled, unschedulable
from bayplan.findings.context import Context
from bayplan.findings.rule import Rule
from bayplan.kube.change import Change
from bayplan.kube.document import Document
from bayplan.results.plan import Finding

# The rules that say that a workload's pods have no place.
NO_PLACE = (unschedulable.RULE, rollout_stalled.RULE, replicas_exceed_eligible_nodes.RULE)
_BLIND_SEARCH = 8  # the trials that must be left to begin a search with no guess


class Loss(IntEnum):
    """How much of its author's intent a candidate gives up. The least wins; a tie goes to the one proposed first."""

    NONE = 0  # it says what was meant all along
    ROLLOUT = 1  # only the way of rolling out differs
    LOOSER = 2  # a constraint holds less tightly, or others must make way
    OUTAGE = 3  # there is a gap in service
    PURPOSE = 4  # a constraint stops doing its job
    DROPPED = 5  # fewer replicas, smaller requests or a weaker budget: never applied unless it is picked


# `default`: applied if it ranks first. `on-request`: applied only if it is picked.
# `advice`: never applied, such as buying hardware. It is told, and the finding counts as uncured.
Offer = Literal["default", "on-request", "advice"]


class Snippet(NamedTuple):
    """Something for the user to run or paste."""

    title: str  # "in the node group's user data"
    text: str


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """Edits and new objects take effect where their document (or `beside`) does: in the step that applies it, or,
    if it is the cluster's own, in a step of their own that rolls them out before the user's first.

    Advice with nothing to simulate is told as it is, and marked as not tried.
    """

    name: str  # for --pick: short, stable, and unique among one finding's candidates
    summary: str  # what to do: "set maxUnavailable to 1"
    loss: Loss
    cost: str = ""  # the trade-off, in a clause. What the simulation shows of side effects is added to it
    offer: Offer = "default"
    edits: Sequence[Edit] = ()  # each to a document from `Case.written`
    additions: Sequence[NewObject] = ()
    snippets: Sequence[Snippet] = ()
    # Stand-ins for what the user must do beyond the edits. They are simulated, and never written.
    beforehand: Change = field(default_factory=Change)  # joins the step that rolls out edits to the cluster's objects
    meanwhile: Change = field(default_factory=Change)  # joins the step in which the finding arises
    # The edits to the cluster's objects cannot be rolled out: simulate a cluster that was built with them.
    from_scratch: bool = False
    # For a finding about the future: a further step, such as a restart, that must go through without an error.
    proof: Change | None = None
    intends: tuple[Rule, ...] = ()  # their findings are what it is for, so they do not count against it
    serves: Sequence[str] = ()  # workloads that must have no pod Pending either, for it to count
    # Says how it turned out, given the state in which the finding is gone: "3 of 3 preferred nodes are used".
    outcome: Callable[[Context], str] | None = None

    @property
    def is_default(self) -> bool:
        return self.offer == "default" and self.loss < Loss.DROPPED

    @property
    def effect(self) -> object:
        """Equal for candidates that are simulated alike."""
        return self.edits, self.additions, self.beforehand, self.meanwhile, self.from_scratch

    @property
    def can_be_tried(self) -> bool:
        return bool(self.edits or self.additions) or any(c != Change() for c in (self.beforehand, self.meanwhile))


@dataclass(frozen=True, kw_only=True)
class Case:
    """A finding, and the state in which it arose. Cures that were chosen earlier are part of both."""

    finding: Finding
    context: Context
    # The input's documents by kind and reference: of each, the last that was given up to the finding's step.
    documents: Mapping[tuple[str, str], Document]
    # Simulates a candidate and says whether it cures the finding, for a cure that must search for a number.
    works: Callable[[Candidate], bool]
    # Whether so many trials are left, to search for the candidate of this name. If not, it is reported as untried.
    may_search: Callable[[str, int], bool]
    shared: dict[object, Any]  # for what a cure works out once for all the findings of this state
    step: int = 0  # 0 is the cluster as it stands

    @property
    def workload(self) -> Workload | None:
        """The finding's object, if that is a workload."""
        return self.context.cluster.workloads.get(self.finding.object)

    def least(self, candidate: Callable[[int], Candidate], most: int, near: int | None = None) -> int | None:
        """The least number, from 1 to `most`, for which a candidate works, supposing that all above it do."""
        if most < 1 or not self.may_search(candidate(1).name, 1 if near else _BLIND_SEARCH):
            return None
        return least(lambda number: self.works(candidate(number)), most, near)

    def is_of(self, *rules: Rule) -> bool:
        return any(rule.code == self.finding.code for rule in rules)

    def written(self, held: Document | None) -> Document | None:
        """What the user wrote for an object that the cluster holds, which may have been merged or scaled since."""
        return self.documents.get((held.kind, held.ref)) if held else None

    def all_written(self, kind: str) -> list[Document]:
        return [document for (each, _), document in self.documents.items() if each == kind]


@dataclass(frozen=True)
class Cure:
    treats: tuple[Rule, ...]  # it is asked about their findings
    propose: Callable[[Case], Iterable[Candidate]]
    last_resort: bool = False  # asked only when no default candidate works

    def is_for(self, finding: Finding) -> bool:
        return any(rule.code == finding.code for rule in self.treats)
