"""Build values from libyaml's events. PyYAML's own loaders are slower, and read scalars unlike kubectl."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent, SequenceStartEvent

from bayplan.inputs.scalars import Scalar, key_text, resolve, resolve_tagged
from bayplan.kube.document import MAX_DEPTH, TOO_DEEP, too_deep
from bayplan.kube.meta import FieldPath, Json

# Aliases may add this many characters to a file, plus ten times its own size.
MAX_ALIAS_GROWTH = 8 << 20

Parser: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Span(NamedTuple):
    """Where a node is written. Offsets count characters; `line` and `column` count from 0."""

    start: int
    end: int
    line: int
    column: int


class Repeat(NamedTuple):
    """A key written twice in one mapping. The later value wins."""

    key: str
    depth: int
    line: int


class BuildError(Exception):
    def __init__(self, cause: str, line: int) -> None:
        super().__init__(cause, line)
        self.cause, self.line = cause, line


class Builder:
    """Reads the documents of one text. `spans`, by the id of each object, and `repeats` describe the latest one."""

    def __init__(self, text: str) -> None:
        self.spans: dict[int, Span] = {}
        self.repeats: list[Repeat] = []
        self._next = Parser(text).get_event
        self._plain: dict[str, Scalar] = {}  # resolves each spelling once, and shares equal strings
        self._anchors: dict[str, tuple[Any, int]] = {}  # the value, and its size with aliases expanded
        self._growth = 0
        self._max_growth = MAX_ALIAS_GROWTH + 10 * len(text)

    def documents(self) -> Iterator[tuple[Any, Span]]:
        while (event := self._next()) is not None:
            if type(event) is yaml.DocumentStartEvent:
                self._anchors.clear()
                self.repeats.clear()
                self.spans.clear()
                first = self._next()
                value = self._node(first, 0)
                start = first.start_mark
                if self._anchors and too_deep(value):
                    raise BuildError(TOO_DEEP, start.line + 1)
                yield value, Span(start.index, self._next().start_mark.index, start.line, start.column)

    def _node(self, event: Any, depth: int) -> Any:
        kind, growth = type(event), self._growth
        if kind is AliasEvent:
            return self._alias(event)
        value: Any
        if kind is ScalarEvent:
            value, last = self._scalar(event), event
        elif depth >= MAX_DEPTH:
            raise BuildError(TOO_DEEP, event.start_mark.line + 1)
        elif kind is MappingStartEvent:
            value, last = self._mapping(depth + 1)
            if depth < 3 and "metadata" in value:  # a root, or an item of a list of objects
                start = event.start_mark
                self.spans[id(value)] = Span(start.index, last.end_mark.index, start.line, start.column)
        else:
            value = []
            while type(last := self._next()) is not SequenceEndEvent:
                value.append(self._node(last, depth + 1))
        if event.anchor is not None:
            self._anchors[event.anchor] = value, last.end_mark.index - event.start_mark.index + self._growth - growth
        return value

    def _mapping(self, depth: int) -> tuple[Json, Any]:
        """Most of a file's events pass through this loop, so it handles the strings that it has met before itself."""
        mapping: Json = {}
        merged = False  # after a merge, to write a key again is to override it
        next_event, seen = self._next, self._plain.get
        while type(event := next_event()) is not MappingEndEvent:
            key = seen(event.value) if type(event) is ScalarEvent and event.anchor is None else None
            if type(key) is not str or key == "<<":
                key = self._key(event, depth)
                if key == "<<" and getattr(event, "implicit", (False,))[0]:
                    self._merge(mapping, next_event(), depth)
                    merged = True
                    continue
            if key in mapping and not merged:
                self.repeats.append(Repeat(key, depth, event.start_mark.line + 1))
            event = next_event()
            value = seen(event.value) if type(event) is ScalarEvent and event.anchor is None else None
            mapping[key] = value if type(value) is str and event.tag is None else self._node(event, depth)
        return mapping, event

    def _key(self, event: Any, depth: int) -> str:
        key = self._node(event, depth)
        try:
            if isinstance(key, dict | list):
                raise ValueError("a mapping or list stands where a key should be")
            return key_text(key)
        except ValueError as error:
            raise BuildError(str(error), event.start_mark.line + 1) from None

    def _merge(self, mapping: Json, event: Any, depth: int) -> None:
        """As in kubectl, `<<` overrides the keys before it, and the first of several mappings wins."""
        value = self._node(event, depth)
        for part in reversed(value) if isinstance(value, list) else [value]:
            if not isinstance(part, dict):
                raise BuildError("<< must be given a mapping or a list of mappings", event.start_mark.line + 1)
            mapping.update(part)

    def _scalar(self, event: Any) -> Scalar:
        text: str = event.value
        try:
            if event.tag is not None:
                return resolve_tagged(event.tag, text)
            if event.style:
                return text
            if text not in self._plain:
                self._plain[text] = resolve(text)
            return self._plain[text]
        except ValueError as error:
            raise BuildError(str(error), event.start_mark.line + 1) from None

    def _alias(self, event: Any) -> Any:
        line = event.start_mark.line + 1
        if event.anchor not in self._anchors:  # unnamed, since it may be a password that starts with *
            raise BuildError("this alias has no anchor before it; quote a value that starts with *", line)
        value, size = self._anchors[event.anchor]
        self._growth += size
        if self._growth > self._max_growth:
            raise BuildError(f"aliases expand to more than {self._max_growth >> 20} MiB, which is the limit", line)
        return value


def field_marks(text: str) -> dict[FieldPath, Any]:
    """The parser's mark at each key and list item of a text that holds one node. Aliases are not followed."""
    next_event = Parser(text).get_event
    marks: dict[FieldPath, Any] = {}

    def walk(event: Any, path: FieldPath) -> None:
        if type(event) is MappingStartEvent:
            while type(key := next_event()) is not MappingEndEvent:
                field = (*path, getattr(key, "value", "*"))
                marks[field] = key.start_mark
                walk(next_event(), field)
        elif type(event) is SequenceStartEvent:
            for index, item in enumerate(iter(next_event, None)):
                if type(item) is SequenceEndEvent:
                    break
                marks[*path, index] = item.start_mark
                walk(item, (*path, index))

    next_event(), next_event()  # the starts of the stream and of the document
    walk(next_event(), ())
    return marks
