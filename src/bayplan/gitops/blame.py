"""Which edit in the repository is behind a rendered object.

No renderer says which input a field came from. So the edited lines are compared with the fields that changed, by
their words.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from bayplan.gitops.manifest import Manifest, manifests
from bayplan.gitops.recipe import Workshop
from bayplan.gitops.unit import Unit
from bayplan.kube.document import InputError, Source
from bayplan.kube.meta import FieldPath, Json, value_at

_MAX_COMPARED = 2000  # lines; comparing takes quadratic time at worst


@dataclass(frozen=True, eq=False)
class EditedFile:
    """The source of a rendered object. It is no `FileSource`, so `fix` never writes to it."""

    path: str
    name: str
    lines: dict[int, set[str]]  # the words of each edited line
    changed: set[str]  # the words of the object's changed fields
    data: Json
    written: Source | None = None  # the object itself or a patch for it, if this file has one

    def line(self, field: FieldPath = ()) -> int | None:
        if self.written and field:
            return self.written.line(field)
        asked = _words(f"{field[-1]} {value_at(self.data, field)}") if field else set()
        scores = {n: (len(words & asked & self.changed), len(words & self.changed)) for n, words in self.lines.items()}
        return max(scores, key=scores.__getitem__, default=None)


class Blame:
    def __init__(self, shop: Workshop) -> None:
        self._shop, self._repository = shop, shop.repository
        self._lines: dict[str, dict[int, set[str]]] = {}
        self._edits: dict[Unit, list[str]] = {}

    def source(self, unit: Unit, new: Manifest, old: Manifest | None) -> Source | None:
        """`unit` is the one that has the object, or that the object describes."""
        edits = self._edited_files(unit)
        if new is not unit.owner and new.source and new.source.name in edits and (old is None or old.data != new.data):
            return new.source
        changed = _words(" ".join(_changes(old.data if old else None, new.data)))

        def score(path: str) -> tuple[bool, int, bool]:
            words = set().union(*self._edited_lines(path).values())
            return self._written(path, new) is not None, len(words & changed), new.id.name in path

        path = max(edits, key=score, default=None) or _owners_file(unit)
        if path is None:
            return None
        shown = self._repository.shown(path)
        return EditedFile(shown, path, self._edited_lines(path), changed, new.data, self._written(path, new))

    def _edited_files(self, unit: Unit) -> list[str]:
        """Its own first, and then those of the units that it takes settings from."""
        if unit not in self._edits:
            base, working = self._repository.base, self._repository.working
            own = [path for label, path in unit.recipe.files if not label and working.modes.get(path) == "file"]
            found = self._edits[unit] = [p for p in own if p not in base.modes or base.load(p) != working.load(p)]
            before = unit.context.before
            old = before.units.get(unit.owner.id) if before else None
            is_reconfigured = old is None or old.spec.value != unit.spec.value
            if is_reconfigured and unit.owner.source and unit.owner.source.name in working.modes:
                found.append(unit.owner.source.name)
            elif is_reconfigured and unit.parent:
                found += self._edited_files(unit.parent)
            for other in unit.consulted:
                found += self._edited_files(other)
        return self._edits[unit]

    def _edited_lines(self, path: str) -> dict[int, set[str]]:
        if path not in self._lines:
            trees = (self._repository.base, self._repository.working)
            old, new = (t.load(path).decode(errors="replace").split("\n") if path in t.modes else [] for t in trees)
            if len(new) > _MAX_COMPARED:
                known = set(old)
                numbers = [number for number, line in enumerate(new) if line not in known]
            else:  # where lines were only removed, the next one stands for them
                spans = [op[3:] for op in SequenceMatcher(None, old, new).get_opcodes() if op[0] != "equal"]
                numbers = [number for start, end in spans for number in range(start, max(end, start + 1))]
            self._lines[path] = {number + 1: _words(new[number]) for number in numbers if number < len(new)}
        return self._lines[path]

    def _written(self, path: str, rendered: Manifest) -> Source | None:
        """The object as this file has it, if the edit is within it."""
        working, edited = self._repository.working, self._edited_lines(path)
        if path not in working.modes or not path.endswith((".yaml", ".yml")):
            return None
        with suppress(InputError):  # a template
            found = [each for each in manifests(self._shop.parse(path, working.load(path))) if each.source]
            starts = [(each.source and each.source.line()) or 0 for each in found]
            for each, start, end in zip(found, starts, [*starts[1:], float("inf")], strict=False):
                is_same = each.id.kind == rendered.id.kind and each.id.name == rendered.id.name
                if is_same and any(start <= number < end for number in edited):
                    return each.source
        return None


def _owners_file(unit: Unit) -> str | None:
    """For a change that only deletes files."""
    if unit.owner.source:
        return unit.owner.source.name
    return _owners_file(unit.parent) if unit.parent else next((path for _, path in unit.recipe.files), None)


def _changes(old: Any, new: Any, key: str = "") -> Iterator[str]:
    if isinstance(new, dict):
        for name, item in new.items():
            yield from _changes(value_at(old, (name,)), item, name)
    elif isinstance(new, list):
        for index, item in enumerate(new):
            yield from _changes(value_at(old, (index,)), item, key)
    elif old != new:
        yield f"{key} {new}"


def _words(text: str) -> set[str]:
    """replicaCount and queue_replicas both have the word replica."""
    return {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]+|[0-9]+[A-Za-z]*|[A-Z]+", text)}
