"""One of the user's files with edits made to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bayplan.edits.conforming import JSON, NOT_READ_BACK, Unsafe, conformed, same
from bayplan.edits.diffs import unified_diff
from bayplan.edits.layout import Layout, Spot
from bayplan.edits.operations import Edit, NewObject
from bayplan.edits.rendering import block, style_of
from bayplan.edits.secrets import secret_lines
from bayplan.edits.sources import place_of
from bayplan.edits.text_file import read_again
from bayplan.inputs import File
from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath, Json, value_at, with_value


@dataclass(frozen=True)
class Rewrite:
    """A file as it is and as it would be."""

    path: str
    before: bytes = field(repr=False)
    after: bytes = field(repr=False)
    diff: str
    caveat: str = ""  # why `patch` or `git apply` would not take the diff as it is


class Rewriter:
    """Raises Unsafe for what cannot be done to the file, and InputError if that has changed since it was read."""

    def __init__(self, file: File) -> None:
        self._path, self._file = file.path, read_again(file)
        self._layout = Layout(self._file.text)

    def rewrite(self, changes: Sequence[Edit | NewObject]) -> Rewrite:
        """With all of the changes, each to another object."""
        before, (after, values) = self._file.text, self._edited(changes)
        if len(Layout(after).parts) < len(self._layout.parts):
            raise Unsafe(NOT_READ_BACK)
        utf8 = self._file.encoding == "utf-8"
        mark = self._file.bom.decode() if utf8 else ""
        diff, caveat = unified_diff(self._path, mark + before, mark + after, secret_lines(self._layout, values))
        if not utf8:
            caveat = "patch and git apply cannot edit UTF-16; use --write"
        return Rewrite(self._path, self._file.raw, self._file.encode(after), diff, caveat)

    def _edited(self, changes: Sequence[Edit | NewObject]) -> tuple[str, dict[int, Any]]:
        """The new text, and the value of each part that changes."""
        layout = self._layout
        edits = [(self._find(each.document), each) for each in changes if isinstance(each, Edit)]
        news = [(self._find(each.beside), each.data) for each in changes if isinstance(each, NewObject) and each.beside]
        wanted = {spot.part: layout.value(spot.part) for spot, _ in (*edits, *news)}
        for (part, path), edit in edits:
            written = value_at(wanted[part], path)
            wanted[part] = with_value(wanted[part], path, _carried_over(written, edit.document.data, edit.data))
        for (part, path), data in news:
            if path:
                wanted[part] = _with_sibling(wanted[part], path, data)
        parts = list(layout.parts)
        for part, value in wanted.items():
            parts[part] = conformed(parts[part], layout.syntax, value)
            parts[part] = self._followed_by(parts[part], [data for spot, data in news if spot == Spot(part, ())])
        return "".join(parts), wanted

    def _find(self, document: Document) -> Spot:
        place = place_of(document)
        assert place is not None
        return self._layout.find(document, place)

    def _followed_by(self, text: str, objects: list[Json]) -> str:
        """A document and, after it, new ones."""
        syntax = self._layout.syntax
        if not objects:
            return text
        if syntax is JSON:
            raise Unsafe("a JSON file has room for one object only")
        style = style_of(text, syntax.tree(text))._replace(json=False)
        added = style.newline.join(line for data in objects for line in ("---", *block(data, style)))
        joined = text + added + style.newline if text.endswith("\n") else text + style.newline + added
        if not same(syntax.values(joined), [*syntax.values(text), *objects]):
            raise Unsafe(NOT_READ_BACK)
        return joined


def _with_sibling(root: Any, path: FieldPath, data: Json) -> Any:
    """One more object in the list that holds the one at `path`. In a Scenario, one object counts as a list."""
    if isinstance(path[-1], str):
        held = value_at(root, path)
        return with_value(root, path, [*(held if isinstance(held, list) else [held]), data])
    if path[-2:-1] == ("items",) and value_at(root, (*path[:-2], "kind")) not in (None, "List"):
        raise Unsafe("its file is a list of another kind")
    return with_value(root, path[:-1], [*value_at(root, path[:-1]), data])


def _carried_over(written: Any, old: Any, new: Any) -> Any:
    """The difference between `old` and `new`, made to what is written, to which the loader may have added."""
    if not (isinstance(written, dict) and isinstance(old, dict) and isinstance(new, dict)):
        return new
    result = {key: value for key, value in written.items() if key in new or key not in old}
    for key, value in new.items():
        if key not in old or not same(old[key], value):
            result[key] = _carried_over(written.get(key), old.get(key), value)
    return {key: result[key] for key in (*new, *result) if key in result}
