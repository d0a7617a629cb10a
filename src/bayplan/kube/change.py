"""What an operator does to a cluster in one step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bayplan.kube.coverage import Effect
from bayplan.kube.diff import Action
from bayplan.kube.document import Document, Source
from bayplan.kube.kinds import ObjectId
from bayplan.kube.meta import FieldPath


class Rendering(NamedTuple):
    """An Application or the like. It is not applied itself: the objects that it leads to are."""

    document: Document
    action: Action
    effect: Effect


@dataclass(frozen=True)
class Change:
    """Workloads are named by full references, such as `deployment/default/web`; nodes by name or label selector."""

    apply: Sequence[Document] = ()
    previous: Sequence[Document] = ()  # what was applied last time
    waits: Mapping[ObjectId, frozenset[ObjectId]] = field(default_factory=dict)  # for what must be healthy first
    rendered: Sequence[Rendering] = ()
    delete: Sequence[str] = ()
    scale: Mapping[str, int] = field(default_factory=dict)
    restart: Sequence[str] = ()
    cordon: Sequence[str] = ()
    uncordon: Sequence[str] = ()
    drain: Sequence[str] = ()
    fail: Sequence[str] = ()
    replace: Sequence[str] = ()
    resize: Mapping[str, int] = field(default_factory=dict)
    taint: Sequence[tuple[str, str]] = ()  # nodes, and `key=value:Effect`; a trailing `-` removes it
    peak: bool = False  # every autoscaler of replicas goes to its maximum
    # Where a scenario wrote this step, for errors that only show once the cluster is known.
    source: Source | None = field(default=None, compare=False)
    source_field: FieldPath = field(default=(), compare=False)
