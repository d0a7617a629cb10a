"""An object as Git or a renderer has it, before anything has checked it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bayplan.inputs import sops
from bayplan.inputs.entry import Entry, is_list
from bayplan.kube.document import InputError, Source, format_path, located
from bayplan.kube.kinds import ObjectId, object_id, qualified_kind
from bayplan.kube.meta import FieldPath, Json, value_at, with_value
from bayplan.platforms import CLUSTER_SCOPED


@dataclass(frozen=True)
class Part:
    """A field of a manifest. An absent one reads as empty, and one of the wrong type is an error."""

    value: Any
    source: Source | None = None
    path: FieldPath = ()

    def __bool__(self) -> bool:
        return bool(self.value)

    def __getitem__(self, dotted: str) -> "Part":
        key, _, rest = dotted.partition(".")
        child = Part(self.mapping.get(key), self.source, (*self.path, key))
        return child[rest] if rest else child

    @property
    def text(self) -> str:
        if isinstance(self.value, dict | list):
            raise self.error("expected a string")
        if isinstance(self.value, bool):
            return str(self.value).lower()
        return "" if self.value is None else str(self.value)

    @property
    def mapping(self) -> Json:
        if not isinstance(self.value, dict | None):
            raise self.error("expected a mapping")
        return self.value or {}

    @property
    def items(self) -> list["Part"]:
        if not isinstance(self.value, list | None):
            raise self.error("expected a list")
        return [Part(item, self.source, (*self.path, index)) for index, item in enumerate(self.value or ())]

    @property
    def texts(self) -> list[str]:
        return [item.text for item in self.items]

    def error(self, cause: str) -> InputError:
        return located(self.source, f"{format_path(self.path)}: {cause}" if self.path else cause, self.path)


@dataclass(frozen=True)
class Manifest:
    data: Json
    source: Source | None = None  # None once a tool has rendered it

    def __getitem__(self, dotted: str) -> Part:
        return Part(self.data, self.source)[dotted]

    @cached_property
    def id(self) -> ObjectId:
        kind = qualified_kind(self["apiVersion"].text, self["kind"].text)
        namespace = "" if kind in CLUSTER_SCOPED else self["metadata.namespace"].text
        return object_id(kind, namespace, self["metadata.name"].text or f"{self['metadata.generateName'].text}new")

    def mark(self, key: str) -> str:
        """An annotation, or else a label."""
        found = (value_at(self.data, ("metadata", place, key)) for place in ("annotations", "labels"))
        return next((str(value) for value in found if value is not None), "")

    def with_field(self, field: FieldPath, value: object) -> "Manifest":
        return replace(self, data=with_value(self.data, field, value))

    def annotated(self, key: str, value: str) -> "Manifest":
        return self.with_field(("metadata", "annotations", key), value)

    def in_namespace(self, namespace: str) -> "Manifest":
        if not namespace or self["metadata.namespace"] or not self.id.namespace or self.id.kind in CLUSTER_SCOPED:
            return self
        return self.with_field(("metadata", "namespace"), namespace)


def manifests(entries: Iterable[Entry]) -> Iterator[Manifest]:
    """Lists are opened. What is not meant as an object, such as a values file, is passed over."""
    for entry in entries:
        value = entry.value
        if not isinstance(value, dict) or (sops.is_encrypted(value) and sops.hides_identity(value)):
            continue
        if is_list(str(value.get("kind") or ""), value.get("items")):
            items = enumerate(value.get("items") or ())
            yield from manifests(entry.child(item, "items", index) for index, item in items)
        elif "metadata" in value and ("kind" in value or "apiVersion" in value):
            yield Manifest(value, entry.source)
