"""The values of a JSON file, left as raw bytes until their kind is known."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from bayplan.inputs.entry import is_list, item_type
from bayplan.inputs.files import Buffer, File, FileSource
from bayplan.kube.document import TOO_DEEP, InputError
from bayplan.kube.meta import FieldPath

_GAP = re.compile(rb"(?:[\s,]|\xef\xbb\xbf)*+")
_KEY = re.compile(rb'[\s,]*+("(?:[^"\\]|\\.)*+")\s*:\s*')
_SCALAR = re.compile(rb'"(?:[^"\\]|\\.)*+"|[^\s,\]}\[{]++')
# kubectl and the API server write these two first, which saves a pass over the object to find them.
_TYPE = re.compile(
    rb'\{\s*+(?:"apiVersion": ?"([\w./-]++)",\s*+"kind": ?"(\w++)"|"kind": ?"(\w++)",\s*+"apiVersion": ?"([\w./-]++)")'
)
_LOGS_START, _LOGS_END = b"==== START logs for ", b"==== END logs for "


class JsonSyntaxError(InputError):
    """The file starts like JSON but is not. It may yet be YAML."""


class JsonSource(FileSource):
    """A value at an offset of a JSON file."""

    __slots__ = ("_offset",)

    def __init__(self, file: File, offset: int) -> None:
        self._file, self._offset = file, offset

    def line(self, field: FieldPath = ()) -> int:
        written = value = self._offset
        for step in field:
            found = _find(self._file.content, value, step)
            if found is None:
                break
            written, value = found
        return self._file.line_at(written)


class RawValue(NamedTuple):
    """One value, with the type that it declares or that its list declares for it."""

    raw: msgspec.Raw
    source: JsonSource
    api_version: str
    kind: str


class _Head(msgspec.Struct, rename="camel"):
    api_version: object = None
    kind: object = None
    items: list[msgspec.Raw] | dict[str, msgspec.Raw] | str | float | bool | None = None


_decode_head = msgspec.json.Decoder(_Head | list[msgspec.Raw] | str | float | bool | None).decode
_decode_raw = msgspec.json.Decoder(msgspec.Raw).decode


def json_values(file: File) -> list[RawValue]:
    """Every value of the file, with lists opened: one after another, as several kubectl commands leave them."""
    content, values = file.content, list[RawValue]()
    position = _skip(content, 0)
    while position < len(content):
        if content[position : position + len(_LOGS_START)] == _LOGS_START:
            end = _logs_end(content, position)
        else:
            head, end = _read_head(file, position)
            values.extend(_open(file, head, position, end))
        position = _skip(content, end)
    return values


def _read_head(file: File, start: int) -> tuple[object, int]:
    """Check the syntax of the value at `start`, and find its end."""
    view, end = memoryview(file.content), len(file.content)
    try:
        try:
            return _decode_head(view[start:]), end
        except msgspec.DecodeError as error:
            if "trailing characters" not in str(error):
                raise
            end = start + _error_offset(error) - 1
            return _decode_head(view[start:end]), end
    except RecursionError:
        raise file.error(TOO_DEEP, file.line_at(start)) from None
    except UnicodeDecodeError:
        raise file.error("is not valid UTF-8", file.line_at(start)) from None
    except msgspec.DecodeError as error:
        if "truncated" in str(error):
            raise file.error("the JSON ends early; the file was cut short", file.line_at(end - 1)) from None
        cause = str(error).removeprefix("JSON is malformed: ").partition(" (byte")[0]
        raise JsonSyntaxError(
            f"not valid JSON: {cause}", file.path, file.line_at(start + _error_offset(error))
        ) from None


def _open(file: File, head: object, start: int, end: int) -> Iterator[RawValue]:
    content = file.content
    api_version, kind = _declared(head)
    items = head.items if isinstance(head, _Head) and is_list(kind, head.items) else head
    if isinstance(items, list):
        array = (start, start) if items is head else _find(content, start, "items")
        position = array[1] + 1 if array else start
        for raw in items:
            position = _skip(content, position)
            yield from _item(file, raw, position, *item_type(api_version, kind))
            position += len(raw)
    elif items is not None:
        yield RawValue(msgspec.Raw(memoryview(content)[start:end]), JsonSource(file, start), api_version, kind)


def _item(file: File, raw: msgspec.Raw, start: int, list_version: str, list_kind: str) -> Iterator[RawValue]:
    if match := _TYPE.match(raw):
        api_version, kind = (match[1] or match[4]).decode(), (match[2] or match[3]).decode()
        if not kind.endswith("List"):
            yield RawValue(raw, JsonSource(file, start), api_version, kind)
            return
    try:
        head = _decode_head(raw)
    except (ValueError, RecursionError):
        raise file.error("this item cannot be read", file.line_at(start)) from None
    api_version, kind = _declared(head)
    if kind.endswith("List") and isinstance(head, _Head) and is_list(kind, head.items):
        yield from _open(file, head, start, start + len(raw))
    elif head is not None:
        yield RawValue(raw, JsonSource(file, start), api_version or list_version, kind or list_kind)


def _declared(head: object) -> tuple[str, str]:
    if not isinstance(head, _Head):
        return "", ""
    return (head.api_version if isinstance(head.api_version, str) else ""), (
        head.kind if isinstance(head.kind, str) else ""
    )


def _skip(content: Buffer, position: int) -> int:
    gap = _GAP.match(content, position)
    return gap.end() if gap else position


def _logs_end(content: Buffer, start: int) -> int:
    marker = content.find(_LOGS_END, start)
    end = content.find(b"\n", marker) if marker >= 0 else -1
    return end if end >= 0 else len(content)


def _error_offset(error: msgspec.DecodeError) -> int:
    match = re.search(r"\(byte (\d+)\)", str(error))
    return int(match[1]) if match else 0


def _value_end(content: Buffer, start: int) -> int:
    if scalar := _SCALAR.match(content, start):
        return scalar.end()
    try:
        return start + len(_decode_raw(memoryview(content)[start:]))
    except msgspec.DecodeError as error:  # msgspec stops at the first byte after the value, and says where
        return start + _error_offset(error) - 1


def _find(content: Buffer, start: int, step: str | int) -> tuple[int, int] | None:
    """The offsets of a member's key and value, in sound JSON. For a list item both are the item's."""
    if content[start : start + 1] != (b"[" if isinstance(step, int) else b"{"):
        return None
    position = start + 1
    if isinstance(step, int):
        for _ in range(step + 1):
            item = _skip(content, position)
            if content[item : item + 1] == b"]":
                return None
            position = _value_end(content, item)
        return item, item
    while key := _KEY.match(content, position):
        if msgspec.json.decode(key[1].decode(errors="replace")) == step:
            return key.start(1), key.end()
        position = _value_end(content, key.end())
    return None
