"""What happened during one step, beyond what the state after it shows."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from bayplan.cluster.pods import Pod
from bayplan.controllers.eviction import Denial
from bayplan.kube.coverage import Effect, unknown
from bayplan.kube.diff import Diff
from bayplan.kube.document import Document
from bayplan.kube.kinds import ObjectId
from bayplan.kube.meta import FieldPath
from bayplan.scheduler.scheduler import Preemption

T = TypeVar("T")


class RefusedChange(NamedTuple):
    document: Document
    field: FieldPath
    reason: str


class Missing(NamedTuple):
    """A record of something that the input lacks, and that could alter the verdict."""

    object: str
    message: str
    help: str


class Cause(NamedTuple):
    """A record of an edit in another tool's terms, for the new findings about these objects to name."""

    origin: ObjectId
    text: str
    objects: frozenset[str]  # if empty, it may be behind any finding


class Replacing(NamedTuple):
    """A record of the nodes that are to make way for new ones, whether or not they do."""

    nodes: list[str]


class Blocked(NamedTuple):
    """Why a node did not empty: budgets said no, or its pods never finished terminating."""

    denials: list[Denial]
    stuck: list[Pod]


@dataclass
class Log:
    """Counts and sets are by workload reference."""

    created: Counter[str] = field(default_factory=Counter)
    deleted: Counter[str] = field(default_factory=Counter)
    lowest_ready: dict[str, int] = field(default_factory=dict)  # only for workloads that lost a ready pod
    touched: dict[str, None] = field(default_factory=dict)  # their object or one of their pods changed
    preemptions: list[Preemption] = field(default_factory=list)
    endless: dict[str, Preemption] = field(default_factory=dict)  # preemptions that never make room
    drained: dict[str, bool] = field(default_factory=dict)
    blocked: dict[str, Blocked] = field(default_factory=dict)  # by node
    refused: list[RefusedChange] = field(default_factory=list)
    accepted: set[ObjectId] = field(default_factory=set)  # by the live server, which overrules our own policies
    diffs: dict[ObjectId, Diff] = field(default_factory=dict)  # what the step itself does to objects
    unsimulated: dict[ObjectId, list[tuple[Effect, FieldPath]]] = field(default_factory=dict)
    looping: dict[str, str] = field(default_factory=dict)  # what kept repeating
    records: list[object] = field(default_factory=list)  # platforms' own, for their findings and results

    def of(self, type_: type[T]) -> list[T]:
        return [record for record in self.records if isinstance(record, type_)]

    def not_simulated(self, changed: ObjectId, reason: str, field: FieldPath = (), help: str = "") -> None:
        """The step changes this object, and some of what follows is left out. It overrules the kind's coverage."""
        self.unsimulated.setdefault(changed, []).append((unknown(reason, help), field))

    def refuse(self, document: Document, field: FieldPath, reason: str) -> None:
        self.refused.append(RefusedChange(document, field, reason))
