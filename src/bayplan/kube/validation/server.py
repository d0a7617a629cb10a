"""Check every field of a manifest as the API server would, whether or not it bears on placement.

The types come from `api_types`, the rules for single values from `formats`, and those across fields from `structs`.
Only paths and types are told of a value that may be secret.
"""

import re
from datetime import datetime
from functools import cache, partial
from typing import Any

import msgspec

from bayplan.kube.meta import FieldPath, Json
from bayplan.kube.mismatch import wrong_type
from bayplan.kube.quantity import Quantity, decode_hook
from bayplan.kube.spelling import closest
from bayplan.kube.validation.api_types import TYPES
from bayplan.kube.validation.basics import Invalid, check_choice
from bayplan.kube.validation.formats import FORMATS, Format
from bayplan.kube.validation.schema import fields_of, is_checked
from bayplan.kube.validation.strays import MAX_STRAYS, Stray
from bayplan.kube.validation.structs import RULES

_TYPE_NAMES = {dict: "object", list: "array", str: "str", int: "int", float: "float", bool: "bool"}
_NUMBERS = ("int32", "int64")
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")


def check_as_server(data: Json) -> list[Stray]:
    """Raise Invalid for the first fault, or return the unknown fields. Kinds outside the table pass."""
    unknown: list[Stray] = []
    if is_checked(data["apiVersion"], data["kind"]):
        _check(data["kind"], data, (), unknown)
    return unknown


def _check(type_: str, value: Any, at: FieldPath, unknown: list[Stray]) -> None:
    if type_ in TYPES:
        _check_struct(type_, value, at, unknown)
    elif type_ in _SCALARS:
        _SCALARS[type_](value, at)
    elif type_.startswith("["):
        _expect(list, value, at)
        item_type = type_[1:-1]
        empty: Any = {} if item_type in TYPES else 0 if item_type in _NUMBERS else ""
        for index, item in enumerate(value):
            _check(item_type, empty if item is None else item, (*at, index), unknown)
    elif type_.startswith("{"):
        _expect(dict, value, at)
        for key, item in value.items():
            if item is not None:
                _check(type_[1:-1], item, (*at, key), unknown)
    else:
        _expect(str, value, at)
        if value or isinstance(at[-1], int):
            check_choice(value, tuple(type_.split("|")), at)


def _check_struct(name: str, struct: Any, at: FieldPath, unknown: list[Stray]) -> None:
    _expect(dict, struct, at)
    fields, formats = fields_of(name), FORMATS.get(name, {})
    for key, value in struct.items():
        field = fields.get(key)
        if field is None:
            if len(unknown) < MAX_STRAYS:
                match = closest(key, fields)
                cause = f"unknown field; did you mean {match}?" if match else "unknown field, which is ignored"
                unknown.append(Stray((*at, key), cause, False))
        elif value is not None:
            if type(value) is not str or field.type != "str":
                _check(field.type, value, (*at, key), unknown)
            if key in formats and value != "":
                formats[key](value, (*at, key))
    for key in _required(name):
        if not struct.get(key):
            _check_empty(name, struct, key, at)
    for rule in RULES.get(name, ()):
        rule(struct, at)


@cache
def _required(name: str) -> list[str]:
    return [key for key, field in fields_of(name).items() if field.required and field.type not in ("any", "bool")]


def _check_empty(name: str, struct: Json, key: str, at: FieldPath) -> None:
    """Go cannot tell a missing number from 0, so there it is for the field's format to say whether 0 will do."""
    fields = fields_of(name)
    try:
        if fields[key].type in TYPES:
            _check_struct(fields[key].type, {}, (*at, key), [])
        elif fields[key].type not in _NUMBERS:
            raise Invalid((*at, key), "is required")
        elif key in FORMATS.get(name, {}):
            FORMATS[name][key](0, (*at, key))
    except Invalid:
        if slip := closest(key, (other for other in struct if other not in fields)):
            raise Invalid((*at, slip), f"unknown field; did you mean {key}?") from None
        if struct.get(key) is None:
            raise Invalid((*at, key), "is required") from None
        raise


def _expect(type_: type, value: Any, at: FieldPath) -> None:
    if type(value) is not type_:
        raise Invalid(at, wrong_type([_TYPE_NAMES[type_]], _TYPE_NAMES[type(value)]))


def _integer(bits: int, *others: str) -> Format:
    def check(value: Any, at: FieldPath) -> None:
        if type(value) is int or (type(value) is float and value.is_integer()):
            if not -(2 ** (bits - 1)) <= value < 2 ** (bits - 1):
                raise Invalid(at, f"does not fit in {bits} bits")
        elif _TYPE_NAMES[type(value)] not in others:
            raise Invalid(at, wrong_type(["int", *others], _TYPE_NAMES[type(value)]))

    return check


def _quantity(value: Any, at: FieldPath) -> None:
    try:
        decode_hook(Quantity, value)
    except ValueError as error:
        raise Invalid(at, str(error)) from None


def _time(value: Any, at: FieldPath) -> None:
    try:
        msgspec.convert(value, datetime)
    except msgspec.ValidationError:
        raise Invalid(at, "expected a time such as 2025-01-31T12:00:00Z") from None


def _base64(value: Any, at: FieldPath) -> None:
    if type(value) is list and all(type(byte) is int for byte in value):  # Go's other spelling of bytes
        return
    _expect(str, value, at)
    if not _BASE64.fullmatch(value.replace("\n", "").replace("\r", "")):
        raise Invalid(at, "is not base64; plain text goes under a Secret's stringData, or a ConfigMap's data")


_SCALARS: dict[str, Format] = {
    "any": lambda value, at: None,
    "str": partial(_expect, str),
    "bool": partial(_expect, bool),
    "int32": _integer(32),
    "int64": _integer(64),
    "intstr": _integer(32, "str"),
    "quantity": _quantity,
    "time": _time,
    "base64": _base64,
}
