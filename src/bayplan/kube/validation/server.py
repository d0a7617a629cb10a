"""Check every field of a manifest as the API server would, whether or not it bears on placement.

The types come from `api_types`, the rules for single values from `formats`, and those across fields from `structs`.
Only paths and types are told of a value that may be secret.
"""

import re
from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Any

import msgspec

from bayplan.kube.meta import FieldPath, Json
from bayplan.kube.mismatch import wrong_type
from bayplan.kube.quantity import Quantity, decode_hook
from bayplan.kube.spelling import closest
from bayplan.kube.validation.api_types import API_VERSIONS, TYPES
from bayplan.kube.validation.basics import Invalid, check_choice
from bayplan.kube.validation.formats import FORMATS
from bayplan.kube.validation.schema import fields_of
from bayplan.kube.validation.strays import MAX_STRAYS, Stray
from bayplan.kube.validation.structs import RULES

# Is given a value, its path, and a list to add unknown fields to.
Check = Callable[[Any, FieldPath, list[Stray]], None]

_TYPE_NAMES = {dict: "object", list: "array", str: "str", int: "int", float: "float", bool: "bool"}
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")


def check_as_server(data: Json) -> list[Stray]:
    """Raise Invalid for the first fault, or return the unknown fields. Kinds outside the table pass."""
    unknown: list[Stray] = []
    if API_VERSIONS.get(data["kind"]) == data["apiVersion"]:
        _check_of(data["kind"])(data, (), unknown)
    return unknown


@cache
def _check_of(type_: str) -> Check:
    if type_ in TYPES:
        return _Struct(type_).check
    if type_.startswith("["):
        return _list_of(type_[1:-1])
    if type_.startswith("{"):
        return _map_of(type_[1:-1])
    return _choice(tuple(type_.split("|"))) if "|" in type_ else _SCALARS[type_]


class _Struct:
    def __init__(self, name: str) -> None:
        fields = fields_of(name)
        self._types = {key: field.type for key, field in fields.items()}
        # Go cannot tell a missing number from 0, so there it is for the field's format to say whether 0 will do.
        self._required = [key for key, field in fields.items() if field.required and field.type not in ("any", "bool")]
        self._formats, self._rule = FORMATS.get(name, {}), RULES.get(name)

    def check(self, struct: Any, at: FieldPath, unknown: list[Stray]) -> None:
        if type(struct) is not dict:
            raise _mismatch(struct, at, "object")
        types, formats = self._types, self._formats
        for key, value in struct.items():
            type_ = types.get(key)
            if type_ is None:
                if len(unknown) < MAX_STRAYS:
                    unknown.append(self._stray(key, at))
            elif value is not None:
                if type_ != "str" or type(value) is not str:
                    _check_of(type_)(value, (*at, key), unknown)
                if key in formats and value != "":
                    formats[key](value, (*at, key))
        for key in self._required:
            if not struct.get(key):
                self._check_empty(struct, key, at)
        if self._rule:
            self._rule(struct, at)

    def _check_empty(self, struct: Json, key: str, at: FieldPath) -> None:
        type_ = self._types[key]
        try:
            if type_ in TYPES:
                _check_of(type_)({}, (*at, key), [])
            elif type_ not in ("int32", "int64"):
                raise Invalid((*at, key), "is required")
            elif key in self._formats:
                self._formats[key](0, (*at, key))
        except Invalid:
            if slip := closest(key, (other for other in struct if other not in self._types)):
                raise Invalid((*at, slip), f"unknown field; did you mean {key}?") from None
            if struct.get(key) is None:
                raise Invalid((*at, key), "is required") from None
            raise

    def _stray(self, key: str, at: FieldPath) -> Stray:
        match = closest(key, self._types)
        return Stray(
            (*at, key), f"unknown field; did you mean {match}?" if match else "unknown field, which is ignored", False
        )


def _list_of(item_type: str) -> Check:
    empty: Any = {} if item_type in TYPES else 0 if item_type in ("int32", "int64") else ""

    def check(items: Any, at: FieldPath, unknown: list[Stray]) -> None:
        if type(items) is not list:
            raise _mismatch(items, at, "array")
        check_item = _check_of(item_type)
        for index, item in enumerate(items):
            check_item(empty if item is None else item, (*at, index), unknown)

    return check


def _map_of(value_type: str) -> Check:
    def check(mapping: Any, at: FieldPath, unknown: list[Stray]) -> None:
        if type(mapping) is not dict:
            raise _mismatch(mapping, at, "object")
        check_value = _check_of(value_type)
        for key, value in mapping.items():
            if value is not None:
                check_value(value, (*at, key), unknown)

    return check


def _choice(words: tuple[str, ...]) -> Check:
    def check(value: Any, at: FieldPath, unknown: list[Stray]) -> None:
        _string(value, at, unknown)
        if value or isinstance(at[-1], int):
            check_choice(value, words, at)

    return check


def _string(value: Any, at: FieldPath, _: list[Stray]) -> None:
    if type(value) is not str:
        raise _mismatch(value, at, "str")


def _boolean(value: Any, at: FieldPath, _: list[Stray]) -> None:
    if type(value) is not bool:
        raise _mismatch(value, at, "bool")


def _integer(bits: int, *others: str) -> Check:
    def check(value: Any, at: FieldPath, _: list[Stray]) -> None:
        if type(value) is int or (type(value) is float and value.is_integer()):
            if not -(2 ** (bits - 1)) <= value < 2 ** (bits - 1):
                raise Invalid(at, f"does not fit in {bits} bits")
        elif _TYPE_NAMES[type(value)] not in others:
            raise _mismatch(value, at, "int", *others)

    return check


def _quantity(value: Any, at: FieldPath, _: list[Stray]) -> None:
    try:
        decode_hook(Quantity, value)
    except ValueError as error:
        raise Invalid(at, str(error)) from None


def _time(value: Any, at: FieldPath, _: list[Stray]) -> None:
    try:
        msgspec.convert(value, datetime)
    except msgspec.ValidationError:
        raise Invalid(at, "expected a time such as 2025-01-31T12:00:00Z") from None


def _base64(value: Any, at: FieldPath, unknown: list[Stray]) -> None:
    if type(value) is list and all(type(byte) is int for byte in value):  # Go's other spelling of bytes
        return
    _string(value, at, unknown)
    if not _BASE64.fullmatch(value.replace("\n", "").replace("\r", "")):
        raise Invalid(at, "is not base64; plain text goes under a Secret's stringData, or a ConfigMap's data")


def _mismatch(value: Any, at: FieldPath, *expected: str) -> Invalid:
    return Invalid(at, wrong_type(list(expected), _TYPE_NAMES[type(value)]))


_SCALARS: dict[str, Check] = {
    "any": lambda value, at, unknown: None,
    "str": _string,
    "bool": _boolean,
    "int32": _integer(32),
    "int64": _integer(64),
    "intstr": _integer(32, "str"),
    "quantity": _quantity,
    "time": _time,
    "base64": _base64,
}
