"""Reading and comparing the fields of custom objects, keeping track of where each was written."""

import re
from collections.abc import Iterator
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar, cast

import msgspec

from bayplan.cluster.state import Cluster
from bayplan.kube import merge
from bayplan.kube.document import Document, format_path, without_nulls
from bayplan.kube.meta import FieldPath, Model, Object, value_at

M = TypeVar("M", bound=Model)


class Field(NamedTuple):
    document: Document
    path: FieldPath = ()

    def at(self, *keys: str | int) -> "Field":
        return Field(self.document, self.path + keys)

    def under(self, dotted: str) -> "Field":
        return self.at(*dotted.split("."))

    @property
    def written(self) -> Any:
        return value_at(self.document.data, self.path)

    @property
    def value(self) -> Any:
        return pruned(self.written)

    def __str__(self) -> str:
        return f"{format_path(self.path)} of {self.document.kind.partition('.')[0]} {self.document.name}"


class Refusal(NamedTuple):
    field: Field
    reason: str


def spec_of(document: Document) -> Field:
    return Field(document, ("spec",))


def decode_at(document: Document | None, dotted: str, type_: type[M], *, check_metadata: bool = False) -> M:
    """One part of an object as a type, with the errors of `Document.decode`. An absent part has the type's defaults."""
    if document is None:
        return type_()
    holder = document.decode(_holder(dotted, type_, Object if check_metadata else Model))
    return cast(M, attrgetter(dotted)(holder))


def decode_field(field: Field, type_: type[M]) -> M:
    """The same for a field that may be inside a list."""
    if all(isinstance(step, str) for step in field.path):
        return decode_at(field.document, ".".join(map(str, field.path)), type_)
    try:
        return msgspec.convert(without_nulls(field.written or {}), type_)
    except msgspec.ValidationError as error:
        raise field.document.error(str(error), field.path) from None


@cache
def _holder(dotted: str, type_: type[Model], base: type[Model]) -> type[Any]:
    """A type that has `type_` at this path."""
    key, _, rest = dotted.partition(".")
    inner = _holder(rest, type_, Model) if rest else type_
    required = any(field.required for field in msgspec.structs.fields(inner))
    return msgspec.defstruct("Holder", [(key, inner) if required else (key, inner, inner())], bases=(base,))


def pruned(value: Any) -> Any:
    """Without what Go cannot tell from absent: empty maps, lists and strings, and false."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := pruned(item)) is not None} or None
    if isinstance(value, list):
        return [pruned(item) for item in value] or None
    return None if value is False or value == "" else value


def differences(old: Field, new: Field, known: frozenset[str] | set[str], prefix: str = "") -> Iterator[Field]:
    """The fields of `new` that differ from `old`, other than the `known` ones, which are dotted paths."""
    before, after = (value if isinstance(value := each.value, dict) else {} for each in (old, new))
    for key in sorted(before.keys() | after.keys()):
        name = prefix + key
        if name in known or before.get(key) == after.get(key):
            continue
        if any(each.startswith(f"{name}.") for each in known):
            yield from differences(old.at(key), new.at(key), known, f"{name}.")
        else:
            yield new.at(key)


def as_applied(cluster: Cluster, document: Document) -> Document:
    """What an object will be once this manifest is applied."""
    live = cluster.objects.get(document.kind, document.ref)
    last = cluster.last_applied.get(document.id) or (merge.last_applied(live) if live else None)
    return merge.apply(live, document, last)


def release_of(version: object) -> tuple[int, int] | None:
    """Major and minor, from `1.29`, `v1.29.3-eks-1` or `v0.19.2`."""
    match = re.match(r"v?(\d{1,4})\.(\d{1,4})", str(version), re.ASCII)
    return (int(match[1]), int(match[2])) if match else None


class UnknownEffect(NamedTuple):
    field: Field
    doubt: str = "bayplan does not know whether that replaces machines"
