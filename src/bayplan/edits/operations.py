"""What an edit is, and what it does to plain data."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from bayplan.kube.document import Document, format_path
from bayplan.kube.meta import FieldPath, Json, has_step


@dataclass(frozen=True)
class Set:
    """Give a field a value, creating the mappings above it. An index in the path must exist."""

    path: FieldPath
    value: Any


@dataclass(frozen=True)
class Remove:
    """Take out a field or a list item, if it is there. Its parent stays, even if empty."""

    path: FieldPath


@dataclass(frozen=True)
class Append:
    """Add an item to the list at `path`, creating the list. An item that is already there is not added again."""

    path: FieldPath
    value: Any


Operation = Set | Remove | Append


@dataclass(frozen=True)
class Edit:
    """Operations on one object, in order. Paths are those of `document.data`."""

    document: Document
    operations: tuple[Operation, ...]

    @property
    def data(self) -> Json:
        """The object's fields after the edit."""
        return applied(self.document.data, self.operations)

    def result(self) -> Document:
        """The edited object, with the source of the original."""
        return Document.of(self.data, self.document.source)


@dataclass(frozen=True)
class NewObject:
    """An object to create. It is written into the file that holds `beside`, if that can be edited."""

    data: Json
    beside: Document | None = None

    def result(self) -> Document:
        return Document.of(self.data)


class PathError(ValueError):
    """The path of an operation does not fit the data."""


def applied(data: Json, operations: Iterable[Operation]) -> Json:
    """The data after the operations. `data` is not changed, and shares with the result whatever they leave alone."""
    for operation in operations:
        data = _applied(data, operation, 0)
    return data


def _applied(value: Any, operation: Operation, depth: int) -> Any:
    path = operation.path
    if depth == len(path):
        return _final(value, operation)
    step = path[depth]
    present = has_step(value, step)
    if not present and isinstance(operation, Remove):
        return value
    if not present and (isinstance(step, int) or not isinstance(value, dict | None)):
        raise PathError(f"there is no {format_path(path[: depth + 1])}")
    copy = value.copy() if value is not None else {}
    if isinstance(operation, Remove) and depth == len(path) - 1:
        del copy[step]
    else:
        copy[step] = _applied(value[step] if present else None, operation, depth + 1)
    return copy


def _final(value: Any, operation: Operation) -> Any:
    if isinstance(operation, Set):
        return operation.value
    if isinstance(operation, Remove):
        raise PathError("an object cannot be removed from itself")
    if not isinstance(value, list | None):
        raise PathError(f"{format_path(operation.path)} is not a list")
    items = value or []
    return items if operation.value in items else [*items, operation.value]
