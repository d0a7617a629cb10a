"""A value found in a file, before it is known to be an object."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from bayplan.kube.document import Source
from bayplan.kube.kinds import KINDS
from bayplan.kube.meta import FieldPath


@dataclass(frozen=True, slots=True)
class Nested:
    """The source of a value inside another, such as an object written inline in a scenario."""

    parent: Source
    prefix: FieldPath

    @property
    def path(self) -> str:
        return self.parent.path

    @property
    def name(self) -> str:
        return self.parent.name

    def line(self, field: FieldPath = ()) -> int | None:
        return self.parent.line(self.prefix + field)


def _nested(value: Any, parent: Source, field: FieldPath) -> Source:
    return Nested(parent, field)


class Entry(NamedTuple):
    value: Any
    source: Source | None
    # Makes the source of a value inside this one. A format may know a quicker way there than through the parent.
    place: Callable[[Any, Source, FieldPath], Source] = _nested

    def child(self, value: Any, *field: str | int) -> "Entry":
        return Entry(value, self.source and self.place(value, self.source, field), self.place)


def is_list(kind: str, items: object) -> bool:
    """Whether an object only holds others. Go writes an empty list's items as null."""
    if isinstance(items, list):
        return not kind or kind.endswith("List")
    return items is None and kind.endswith("List") and kind.removesuffix("List") in ("", *KINDS)


def item_type(api_version: str, list_kind: str) -> tuple[str, str]:
    """What the items of a typed list, such as a PodList, are unless they say otherwise."""
    kind = list_kind.removesuffix("List")
    return (api_version if kind else ""), kind
