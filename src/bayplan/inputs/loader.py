"""Values to Documents: settle each one's type and namespace, and validate it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

import msgspec

from bayplan.inputs import sops
from bayplan.inputs.entry import Entry, is_list, item_type
from bayplan.inputs.json_file import RawValue
from bayplan.inputs.versions import check_type, modernised
from bayplan.kube.document import Document, InputError, Source, decode_json, located
from bayplan.kube.kinds import KINDS, qualified_kind
from bayplan.kube.meta import FieldPath, Json, Object
from bayplan.kube.quantity import decode_hook
from bayplan.kube.validation import check_usable, validated, warn_of_slips

# Only a server knows the scope of a kind that bayplan does not read; these names have no namespace by convention.
_CLUSTER_SCOPED = re.compile(r"Cluster[A-Z].*|.*(?:Class|WebhookConfiguration)|CustomResourceDefinition|APIService")


class NotAnObject(InputError):
    """A value that shows no sign of being meant as a Kubernetes object."""


@dataclass(frozen=True)
class Loader:
    namespace: str | None
    manifest: bool
    warn: Callable[[str], None]
    edited: bool = True  # whether someone may have changed by hand what a server wrote

    def from_raw(self, value: RawValue, implied_kind: str = "") -> Iterator[Document]:
        """An object from a server is decoded straight from its bytes. All else takes the way of `from_entry`."""
        raw, source, api_version, kind = value
        if not self.manifest and (decode := _decoder(api_version, kind)):
            try:
                obj = decode(raw)
            except (ValueError, RecursionError):
                pass  # nulls, or a fault that the slower way explains
            else:
                if obj.metadata.uid and obj.metadata.name:
                    yield self._checked(Document(api_version, kind, obj, raw, source))
                    return
        try:
            data = decode_json(raw)
        except ValueError as error:
            raise located(source, str(error)) from None
        yield from self.from_entry(Entry(data, source), api_version, kind or implied_kind)

    def from_entry(self, entry: Entry, api_version: str = "", kind: str = "") -> Iterator[Document]:
        """The objects in a value. The type given is for those that declare none."""
        value = entry.value
        field: FieldPath
        if isinstance(value, list):
            items, field = value, ()
        elif isinstance(value, dict) and is_list(declared := str(value.get("kind") or ""), value.get("items")):
            items, field = value.get("items") or [], ("items",)
            if declared:
                api_version, kind = item_type(str(value.get("apiVersion") or ""), declared)
        elif sops.is_encrypted(value) and sops.hides_identity(value):
            self.warn(str(located(entry.source, "SOPS has encrypted this object's kind or name (skipped)")))
            return
        else:
            value = sops.as_decrypted(value) if sops.is_encrypted(value) else value
            yield self._document(value, entry.source, api_version, kind)
            return
        for index, item in enumerate(items):
            if item is not None:
                yield from self.from_entry(entry.child(item, *field, index), api_version, kind)

    def _document(self, data: Any, source: Source | None, api_version: str, kind: str) -> Document:
        data = self._typed(data, source, api_version, kind)
        metadata = data.get("metadata")
        served = isinstance(metadata, dict) and metadata.get("uid") and metadata.get("name") and not self.manifest
        if served:
            return self._checked(self._served(modernised(data), source))
        check_type(data, source, self.warn if self.manifest else None)
        if self.namespace:
            data = self._in_namespace(data, source)
        return validated(modernised(data), source, self.warn, manifest=self.manifest)

    def _checked(self, served: Document) -> Document:
        if served.kind != "Pod":  # nearly all of a dump, and nothing in one can trip the simulation
            check_usable(served)
        if self.edited:
            warn_of_slips(served, self.warn)
        return served

    def _served(self, data: Json, source: Source | None) -> Document:
        """Dumps get redacted. Times only break ties, so an unreadable one is no reason to stop."""
        try:
            return Document.of(data, source)
        except InputError as error:
            document = Document.of(_without_bad_times(data), source)
            self.warn(f"{error} (ignored)")
            return document

    def _typed(self, data: Any, source: Source | None, api_version: str, kind: str) -> Json:
        """The object with its apiVersion and kind filled in, where its list or its file implies them."""
        if not isinstance(data, dict) or not (
            {"metadata", "spec"} & data.keys() or type(data.get("apiVersion")) is str
        ):
            raise NotAnObject(*located(source, "expected a Kubernetes object, with apiVersion and kind").args)
        if data.get("metadata", "") is None and "name" in data:
            raise located(source, "the indentation is lost: name must be indented under metadata", ("metadata",))
        if not data.get("kind") and kind and "metadata" in data:
            data = data | {"kind": kind, "apiVersion": data.get("apiVersion") or api_version or _usual_version(kind)}
        elif not data.get("apiVersion") and not self.manifest:
            data = data | {"apiVersion": api_version or _usual_version(str(data.get("kind")))}
        for key in ("kind", "apiVersion"):
            if not data.get(key) or not isinstance(data[key], str):
                raise _untyped(data, source, key)
        return dict(data)

    def _in_namespace(self, data: Json, source: Source | None) -> Json:
        known = KINDS.get(qualified_kind(data["apiVersion"], data["kind"]))
        metadata = data.get("metadata")
        if not isinstance(metadata, dict) or (
            not known.namespaced if known else _CLUSTER_SCOPED.fullmatch(data["kind"])
        ):
            return data
        if not metadata.get("namespace"):
            return data | {"metadata": metadata | {"namespace": self.namespace}}
        if self.manifest and metadata["namespace"] != self.namespace:
            cause = f"is {metadata['namespace']}, but the namespace asked for is {self.namespace}"
            raise Document.of(data, source).error(cause, ("metadata", "namespace"))
        return data


def _without_bad_times(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _without_bad_times(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_without_bad_times(item) for item in value]
    if key.endswith(("Time", "Timestamp")):
        try:
            msgspec.convert(value, datetime)
        except msgspec.ValidationError:
            return None
    return value


def _usual_version(kind: str) -> str:
    return KINDS[kind].api_version if kind in KINDS else ""


def _untyped(data: Json, source: Source | None, missing: str) -> InputError:
    """Files of other tools have a `kind` or an `apiVersion` too, so one of them alone does not make a manifest."""
    signs = sum(bool(data.get(key)) for key in ("apiVersion", "kind")) + isinstance(data.get("metadata"), dict)
    if signs < 2 and not ("spec" in data and signs) and str(data.get("kind")) not in KINDS:
        return NotAnObject(*located(source, "expected a Kubernetes object, with apiVersion and kind").args)
    slip = next((key for key in data if key != missing and key.lower() == missing.lower()), None)
    if slip:
        return located(source, f"{slip}: unknown field; did you mean {missing}?", (slip,))
    return located(source, f"this object needs {missing}, as a string", (missing,))


@cache
def _decoder(api_version: str, kind: str) -> Callable[[msgspec.Raw], Object] | None:
    """None for a type that is incomplete, or old enough to need converting."""
    known = KINDS.get(qualified_kind(api_version, kind))
    if not api_version or not kind or (known and "beta" in api_version):
        return None
    return msgspec.json.Decoder(known.type if known else Object, dec_hook=decode_hook).decode
