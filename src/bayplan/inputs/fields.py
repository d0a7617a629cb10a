"""Take apart a value that a user wrote, with errors that give the field and its line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from bayplan.inputs.entry import Entry, Nested
from bayplan.kube.document import InputError, Source, format_path, located
from bayplan.kube.meta import FieldPath
from bayplan.kube.spelling import advice

T = TypeVar("T")


@dataclass(frozen=True)
class Field:
    value: Any
    source: Source | None
    path: FieldPath = ()

    @property
    def line(self) -> int | None:
        return self.source.line(self.path) if self.source else None

    def error(self, cause: str) -> InputError:
        return located(self.source, f"{format_path(self.path)}: {cause}" if self.path else cause, self.path)

    def entry(self) -> Entry:
        return Entry(self.value, self.source and Nested(self.source, self.path))

    def key(self) -> "Field":
        """The key that this value stands under, for mappings whose keys are data."""
        return Field(self.path[-1], self.source, self.path)

    def members(self, allowed: Sequence[str] | None = None) -> dict[str, "Field"]:
        if not isinstance(self.value, dict | None):
            raise self.error("expected a mapping")
        members = {key: Field(value, self.source, (*self.path, key)) for key, value in (self.value or {}).items()}
        for key, member in members.items():
            if allowed is not None and key not in allowed:
                raise member.error(f"unknown field; {advice(key, allowed)}")
        return members

    def items(self) -> list["Field"]:
        """A list's items. A single value counts as a list of one."""
        if not isinstance(self.value, list):
            return [] if self.value is None else [self]
        return [Field(value, self.source, (*self.path, index)) for index, value in enumerate(self.value)]

    def parse(self, parser: Callable[[str], T]) -> T:
        if not isinstance(self.value, str):
            raise self.error("expected a string")
        try:
            return parser(self.value)
        except ValueError as error:
            raise self.error(str(error)) from None

    def flag(self) -> bool:
        if not isinstance(self.value, bool):
            raise self.error("expected true or false")
        return self.value

    def count(self, limit: int | None = None) -> int:
        if type(self.value) is not int or self.value < 0:
            raise self.error("expected a whole number, 0 or more")
        if limit is not None and self.value > limit:
            raise self.error(f"is above the limit of {limit:,}")
        return self.value

    def count_or_range(self) -> int | tuple[int, int]:
        if not isinstance(self.value, list):
            return self.count()
        bounds = [item.count() for item in self.items()]
        if len(bounds) != 2 or bounds[0] > bounds[1]:
            raise self.error("a range is [min, max]")
        return bounds[0], bounds[1]
