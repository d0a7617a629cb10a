"""A file as a row of documents, and where in them an object stands."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import yaml

from bayplan.edits.conforming import JSON, NOT_READ_BACK, YAML, Unsafe
from bayplan.edits.sources import Place
from bayplan.edits.tree import line_start, readable
from bayplan.inputs.files import looks_like_json
from bayplan.inputs.yaml_builder import Parser
from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath, value_at

_YAML_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")
_JSON_GAP = re.compile(r"[\s,]*")


class Spot(NamedTuple):
    """An object: in which of the file's documents, and where within that."""

    part: int
    path: FieldPath


class Layout:
    """`parts` hold one document each, with what follows it, and together make up the text."""

    def __init__(self, text: str) -> None:
        self._text = text
        starts = _json_starts(text)
        self.syntax = JSON if starts else YAML
        self._starts = [0, *(starts or _yaml_starts(text))[1:]]
        self.parts = [text[start:end] for start, end in pairwise([*self._starts, len(text)])]

    @cached_property
    def _lines(self) -> list[int]:
        """Where each starts, counted as the loader counts them."""
        breaks = re.finditer("\n", self._text) if self.syntax is JSON else _YAML_BREAK.finditer(self._text)
        return [0, *(match.end() for match in breaks), len(self._text) + 1]

    def value(self, part: int) -> Any:
        return self.syntax.values(self.parts[part])[0]

    def find(self, document: Document, place: Place) -> Spot:
        found = [spot for spot, value in self._on_line(place) if _is_written_form(value, document)]
        if len(found) != 1:
            raise Unsafe("its file does not hold it as one object of its own")
        return found[0]

    def _on_line(self, place: Place) -> Iterator[tuple[Spot, Any]]:
        start, end = self._lines[place.line - 1 : place.line + 1]
        for part in range(bisect_right(self._starts, start) - 1, bisect_right(self._starts, end - 1)):
            value = self.value(part)
            for path, node in self.syntax.tree(self.parts[part]).walk():
                if node.shape and start <= self._starts[part] + node.start < end:
                    yield Spot(part, path + place.prefix), value_at(value, path + place.prefix)


def _is_written_form(value: Any, document: Document) -> bool:
    """The loader may have filled in the kind and the namespace."""
    if not isinstance(value, dict):
        return False
    given, kind = document.obj.metadata, document.kind.partition(".")[0]
    name, namespace = (value_at(value, ("metadata", key)) for key in ("name", "namespace"))
    written = name or "", namespace or given.namespace, value.get("kind") or kind
    return ("metadata" in value or "kind" in value) and written == (given.name, given.namespace, kind)


def _json_starts(text: str) -> list[int]:
    """Empty, unless it is all JSON."""
    if not looks_like_json(text[:4096].encode(errors="replace")):
        return []
    starts, position, decoder = [], 0, json.JSONDecoder()
    while (gap := _JSON_GAP.match(text, position)) and gap.end() < len(text):
        starts.append(gap.end())
        try:
            _, position = decoder.raw_decode(text, gap.end())
        except ValueError:
            return []
    return starts


def _yaml_starts(text: str) -> list[int]:
    try:
        events = iter(Parser(readable(text)).get_event, None)
        marks: list[Any] = [event.start_mark for event in events if isinstance(event, yaml.DocumentStartEvent)]
        return [line_start(text, mark.index) for mark in marks]
    except yaml.YAMLError:
        raise Unsafe(NOT_READ_BACK) from None
