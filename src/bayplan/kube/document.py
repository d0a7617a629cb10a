"""One object from the input: its typed view, everything that it said, and where it said it."""

import re
from typing import Any, NamedTuple, Protocol, TypeVar

import msgspec

from bayplan.kube.canonical import filled
from bayplan.kube.kinds import KINDS, ObjectId, make_ref, object_id, qualified_kind
from bayplan.kube.meta import FieldPath, Json, Object, value_at
from bayplan.kube.mismatch import explain_mismatch, find_slip
from bayplan.kube.quantity import decode_hook as decode_hook

T = TypeVar("T")

MAX_DEPTH = 100  # the deepest real objects, CustomResourceDefinitions, nest about 40 levels
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep, which is the limit"
TEMPLATE_LEFT = (
    "this is a template with {{ }} left in it; render it first, as in: helm template CHART | bayplan plan -f -"
)
_VARIABLE_LEFT = (
    "a variable such as ${NAME} is left in it; fill it in first, as in: envsubst < FILE | bayplan plan -f -"
)


class Source(Protocol):
    """Where an object was written."""

    @property
    def path(self) -> str:
        """The file as the user named it, for errors and edits."""

    @property
    def name(self) -> str:
        """The file's name within the PATH argument, so that a plan reads the same wherever its inputs lie."""

    def line(self, field: FieldPath = ()) -> int | None:
        """The line of a field, or of its nearest ancestor that is written."""


class InputError(Exception):
    """Input that cannot be used, with where and why."""

    def __init__(self, cause: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(cause, file, line)
        self.cause, self.file, self.line = cause, file, line

    def __str__(self) -> str:
        place = "".join(f"{part}:" for part in (self.file, self.line) if part is not None)
        # Names and keys come from the input, and must not reach a terminal as control codes.
        return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in f"{place} {self.cause}".lstrip())


class Document:
    """An object of any kind. `obj` is its typed view: the type in `KINDS`, or just its metadata."""

    __slots__ = ("_content", "api_version", "kind", "obj", "source")

    def __init__(self, api_version: str, kind: str, obj: Object, content: Json | msgspec.Raw, source: Source | None):
        self.api_version = api_version
        self.kind = qualified_kind(api_version, kind)
        self.obj = obj
        self.source = source
        self._content = content

    @classmethod
    def of(cls, data: Json, source: Source | None = None) -> "Document":
        """Build one from an object's fields, raising InputError where they have the wrong type."""
        document = cls(data.get("apiVersion") or "", data["kind"], Object(), data, source)
        known = KINDS.get(document.kind)
        document.obj = document.decode(known.type if known else Object)
        return document

    @property
    def name(self) -> str:
        return self.obj.metadata.name

    @property
    def namespace(self) -> str:
        return self.obj.metadata.namespace or "default"

    @property
    def id(self) -> ObjectId:
        return object_id(self.kind, self.namespace, self.name)

    @property
    def ref(self) -> str:
        return make_ref(self.kind, self.namespace, self.name)

    @property
    def data(self) -> Json:
        """Every field; do not change it. JSON is decoded on first use, since most of a dump is never needed."""
        if isinstance(self._content, msgspec.Raw):
            try:
                data = decode_json(self._content)
            except ValueError as error:
                raise located(self.source, f"{self.kind} {self.name}: {error}") from None
            # Items of a typed list have no kind of their own, and -n may have supplied the namespace.
            data["apiVersion"], data["kind"] = self.api_version, self.kind.partition(".")[0]
            if self.obj.metadata.namespace:
                data["metadata"] = (data.get("metadata") or {}) | {"namespace": self.obj.metadata.namespace}
            self._content = data
        return self._content

    def view(self, type_: type[T]) -> T:
        """`obj`, for a caller that knows the kind."""
        assert isinstance(self.obj, type_)
        return self.obj

    def decode(self, type_: type[T]) -> T:
        """Read the fields as another type, such as a platform's own. A null counts as absent."""
        typed = self._convert(type_)
        # Nothing else knows the fields of a custom kind. What a server wrote has no slips.
        written = self.source and "." in self.kind and type_ is not Object and not self.obj.metadata.uid
        if written and (slip := find_slip(self.data, typed)):
            raise self.error(f"unknown field; did you mean {slip[1]}?", slip[0])
        return typed

    def _convert(self, type_: type[T]) -> T:
        try:
            return msgspec.convert(self.data, type_, dec_hook=decode_hook)
        except msgspec.ValidationError:
            pass
        data = without_nulls(self.data)
        try:
            return msgspec.convert(data, type_, dec_hook=decode_hook)
        except msgspec.ValidationError as error:
            field, cause = explain_mismatch(error, data, type_)
            raise self.error(cause, field) from None

    def error(self, cause: str, field: FieldPath = ()) -> InputError:
        name = value_at(self.data, ("metadata", "name"))
        subject = self.kind.partition(".")[0] + (f" {name:.253}" if name and isinstance(name, str) else "")
        if self.kind in KINDS:  # custom kinds, such as policies, have templates of their own
            cause = _unrendered(value_at(self.data, field)) or cause
        text = f"{subject}: {format_path(field)}: {cause}" if field else f"{subject}: {cause}"
        return located(self.source, text, field)


class Origin(NamedTuple):
    """Where a setting is written."""

    document: Document | None = None
    field: FieldPath = ()


def _unrendered(value: Any) -> str | None:
    """Whatever is wrong with a value that is still a placeholder, that is the cause."""
    if isinstance(value, str) and (placeholder := re.fullmatch(r"[^{\n]*(\{\{.*\}\}|\$\{\w+\})[^}\n]*", value[:300])):
        return _VARIABLE_LEFT if placeholder[1].startswith("$") else TEMPLATE_LEFT
    return None


def located(source: Source | None, cause: str, field: FieldPath = ()) -> InputError:
    return InputError(cause, source.path, source.line(field)) if source else InputError(cause)


def decode_json(raw: msgspec.Raw) -> Json:
    """Decode an object whose syntax is known to be sound. Raises ValueError."""
    try:
        data: Json = msgspec.json.decode(raw)
    except UnicodeDecodeError:  # Go reads stray bytes as U+FFFD
        data = msgspec.json.decode(bytes(raw).decode(errors="replace"))
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    text = bytes(raw)
    if text.count(b"{") + text.count(b"[") > MAX_DEPTH and too_deep(data):
        raise ValueError(TOO_DEEP)
    return data


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = {id(item): item for item in level if isinstance(item, dict | list)}.values()
        if not containers:
            return False
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    return True


def without_nulls(value: Any, field: str = "") -> Any:
    """Drop nulls, and read `3.0` as 3, as the way through kubectl to the server does."""
    if isinstance(value, dict):
        return {key: without_nulls(item, key) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [without_nulls(item) for item in filled(field, value)]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def format_path(field: FieldPath) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in field).removeprefix(".")
