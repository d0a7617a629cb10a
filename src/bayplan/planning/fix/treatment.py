"""The user's inputs with some cures made to them, and the two ways in which those can be played."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from bayplan.cures.cure import Candidate
from bayplan.edits import Edit, NewObject
from bayplan.edits.sources import place_of
from bayplan.kube.change import Change
from bayplan.kube.document import Document
from bayplan.kube.snapshot import kubectl_for
from bayplan.planning.inputs import Question

Key = tuple[str, str]  # kind and reference


class Script(NamedTuple):
    """What to simulate. `changes[0]` rolls cures out to the cluster as it stands; the rest are the user's steps."""

    cluster: Sequence[Document]
    changes: Sequence[Change]


class GivenInputs:
    """The input's documents, by the step that brings them. Step 0 is the cluster."""

    def __init__(self, question: Question) -> None:
        self.cluster, self.changes = question.cluster, (Change(), *question.changes)
        self.by_step = [_keyed(question.cluster), *(_keyed(change.apply) for change in question.changes)]
        self.manifests = [document for change in question.changes for document in change.apply]
        self._kubectl = kubectl_for(question.cluster)

    def aimed(self, text: str) -> str:
        """With its kubectl command, if it has one, naming the cluster that was read."""
        return text.replace("kubectl ", f"{self._kubectl} ", 1)

    def latest(self, document: Document, step: int) -> tuple[Document, int]:
        """The last that was given of this object up to a step, and in which."""
        key = document.kind, document.ref
        found = next(each for each in range(step, -1, -1) if key in self.by_step[each])
        return self.by_step[found][key], found

    def twins(self, document: Document) -> list[Document]:
        """It, and the same lines of the same file wherever else they were read."""
        others = (each.get((document.kind, document.ref), document) for each in self.by_step)
        place = _place(document)
        return [each for each in dict.fromkeys(others) if each is document or (place and _place(each) == place)]

    def is_in_file(self, document: Document | None) -> bool:
        """As opposed to a dump, a live cluster or standard input, which get patches."""
        place = place_of(document) if document else None
        if document is None or place is None or place.piped:
            return False
        return not document.obj.metadata.uid or document in self.manifests


class Added(NamedTuple):
    new: NewObject
    document: Document
    step: int
    from_scratch: bool


@dataclass(frozen=True)
class Treatment:
    given: GivenInputs
    edits: tuple[Edit, ...] = ()  # in order, each to a document as it was given
    edited: Mapping[Document, Document] = dataclasses.field(default_factory=dict)
    rolled_out: tuple[Document, ...] = ()  # the cluster's own documents that are edited
    added: tuple[Added, ...] = ()
    stand_ins: tuple[tuple[int, Change], ...] = ()
    rebuilt: Sequence[Document] | None = None  # the cluster, once a cure has to be built into it

    def plus(self, candidate: Candidate, step: int) -> "Treatment":
        """With a cure for a finding of that step."""
        given, edits, edited, rolled_out = self.given, list(self.edits), dict(self.edited), list(self.rolled_out)
        built_in: dict[Document, Document] = {}
        for edit in candidate.edits:
            original, home = given.latest(edit.document, step)
            edits.append(Edit(original, edit.operations))
            for twin in given.twins(original):
                was = edited.get(twin, twin)
                edited[twin] = Edit(was, edit.operations).result()
                if twin is original and home == 0 and candidate.from_scratch:
                    built_in |= dict.fromkeys((original, was), edited[twin])
            if home == 0 and not candidate.from_scratch:
                rolled_out.append(original)
        added = [self._placed(new, step, candidate.from_scratch) for new in candidate.additions]
        built = [each.document for each in added if each.from_scratch]
        return Treatment(
            given,
            tuple(edits),
            edited,
            tuple(dict.fromkeys(rolled_out)),
            (*self.added, *added),
            (*self.stand_ins, (0, candidate.beforehand), (step, candidate.meanwhile)),
            [*(built_in.get(d, d) for d in self._cluster), *built] if built_in or built else self.rebuilt,
        )

    def _placed(self, new: NewObject, step: int, from_scratch: bool) -> Added:
        beside, home = self.given.latest(new.beside, step) if new.beside else (None, 0)
        return Added(NewObject(new.data, beside), new.result(), home, from_scratch and home == 0)

    @property
    def _cluster(self) -> Sequence[Document]:
        return self.given.cluster if self.rebuilt is None else self.rebuilt

    def documents(self, step: int) -> dict[Key, Document]:
        """The last that was given of each object up to a step, as edited."""
        found: dict[Key, Document] = {}
        for each in self.given.by_step[: step + 1]:
            found |= each
        return found | _keyed(new for old, new in self.edited.items() if found.get((old.kind, old.ref)) is old)

    @cached_property
    def as_it_stands(self) -> Script:
        """What happens to the cluster when the user carries out every cure."""
        rollout = Change(apply=[self.edited[each] for each in self.rolled_out], previous=self.rolled_out)
        changes = self._changes(self.edited, [each for each in self.added if not each.from_scratch])
        for step, change in ((0, rollout), *self.stand_ins):
            changes[step] = _joined(changes[step], change)
        return Script(self._cluster, changes)

    @cached_property
    def as_written(self) -> Script:
        """What `plan` reads after `--write`: no patch is applied, and the cluster's files were always so."""
        in_file = self.given.is_in_file
        edited = {old: new for old, new in self.edited.items() if in_file(old)}
        added = [each for each in self.added if in_file(each.new.beside)]
        cluster = self.given.cluster
        if self.edits_cluster_files:
            cluster = [*(edited.get(d, d) for d in cluster), *(each.document for each in added if not each.step)]
        return Script(cluster, self._changes(edited, [each for each in added if each.step]))

    @property
    def edits_cluster_files(self) -> bool:
        touched = (*self.edited, *(each.new.beside for each in self.added))
        own = self.given.by_step[0]
        return any(d and own.get((d.kind, d.ref)) is d and self.given.is_in_file(d) for d in touched)

    def _changes(self, edited: Mapping[Document, Document], added: list[Added]) -> list[Change]:
        def with_cures(step: int, change: Change) -> Change:
            new = [each.document for each in added if each.step == step]
            if not (new or any(document in edited for document in change.apply)):
                return change
            return dataclasses.replace(change, apply=(*(edited.get(d, d) for d in change.apply), *new))

        return [with_cures(step, change) for step, change in enumerate(self.given.changes)]


def _keyed(documents: Iterable[Document]) -> dict[Key, Document]:
    return {(document.kind, document.ref): document for document in documents}


def _place(document: Document) -> object:
    place = place_of(document)
    return place and place.key


def _joined(first: Change, second: Change) -> Change:
    """Both in one step. Where both set a count, the second wins."""
    joined: dict[str, Any] = {}
    for name in (field.name for field in dataclasses.fields(Change) if field.compare):
        mine, theirs = getattr(first, name), getattr(second, name)
        if theirs:
            joined[name] = {**mine, **theirs} if isinstance(mine, Mapping) else (*mine, *theirs)
    return dataclasses.replace(first, **joined)
