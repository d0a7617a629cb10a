"""A resource's attributes: JSON in which a value may be unknown until apply, or sensitive."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from bayplan.kube.meta import FieldPath


class _Unknown(Enum):
    UNKNOWN = "known after apply"


UNKNOWN = _Unknown.UNKNOWN


@dataclass(frozen=True)
class Sensitive:
    """It can be compared, but it is no string and no JSON, so it cannot reach an output by accident."""

    value: Any = field(default=None, repr=False)  # None if the tool withholds it
    edited: bool = False  # tells a withheld value from the one before it


def is_opaque(value: Any) -> bool:
    return value is UNKNOWN or isinstance(value, Sensitive)


def revealed(value: Any) -> Any:
    """For the few texts that are parsed even when they are sensitive. None if it cannot be known."""
    if isinstance(value, Sensitive):
        return value.value
    return None if value is UNKNOWN else value


def leaves(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, step))
    else:
        yield path, value


def changed(before: Any, after: Any) -> list[FieldPath]:
    """The innermost attributes that differ. Providers write an unset one as null, false, 0 or empty."""
    old, new = ({path: value for path, value in leaves(side) if value} for side in (before, after))
    return [path for path in new | old if old.get(path) != new.get(path)]


def readable(value: Any, before: Any = None) -> Any:
    """Plain JSON without nulls. What cannot be read is taken to stay as it was, or else is left out."""
    if is_opaque(value):
        return readable(before)
    if isinstance(value, dict):
        old = before if isinstance(before, dict) else {}
        items = ((key, readable(item, old.get(key))) for key, item in value.items())
        return {key: item for key, item in items if item is not None}
    if isinstance(value, list):
        was = dict(enumerate(before)) if isinstance(before, list) else {}
        found = (readable(item, was.get(index)) for index, item in enumerate(value))
        return [item for item in found if item is not None]
    return value


def opaque_at(value: Any, path: FieldPath) -> Any:
    """The unknown or sensitive value at this path or above it, if there is one."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list):
            value = value[step] if isinstance(step, int) and step < len(value) else None
    return value if is_opaque(value) else None
