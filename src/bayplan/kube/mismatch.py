"""Where data and a type disagree: the field at fault, and a cause in the user's terms."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import msgspec

from bayplan.kube.meta import FieldPath
from bayplan.kube.quantity import decode_hook
from bayplan.kube.spelling import advice, closest, quoted

_STEP = re.compile(r"\.([^.\[`]+)|\[(\d+|\.\.\.)]")
_NOUNS = {
    "str": "a string",
    "int": "a whole number",
    "float": "a decimal number",
    "bool": "true or false",
    "object": "a mapping",
    "array": "a list",
}


def explain_mismatch(error: msgspec.ValidationError, data: Any, type_: Any) -> tuple[FieldPath, str]:
    from msgspec import inspect  # slow to import, and only needed for bad input

    message, _, at = str(error).rpartition(" - at `") if " - at `" in str(error) else (str(error), "", "")
    field: FieldPath = ()
    value, info = data, inspect.type_info(type_)
    for name, index in _STEP.findall(at):
        info = _child(info, name)
        key = name or (_faulty_key(value, info) if index == "..." else int(index))
        if key is None:
            break
        field, value = (*field, key), value[key]

    if named := re.search(r"(missing required|unknown) field `(.*)`", message, re.DOTALL):
        known = [f.encode_name for option in _options(info) for f in getattr(option, "fields", ())]
        if named[1] == "unknown":
            return (*field, named[2]), f"unknown field; {advice(named[2], known)}"
        slip = closest(named[2], (key for key in value if key not in known))
        return ((*field, slip), f"unknown field; did you mean {named[2]}?") if slip else (field, f"needs {named[2]}")
    if message.startswith("Invalid enum value"):
        choices = [str(choice) for option in _options(info) for choice in getattr(option, "values", ())]
        return field, f"{quoted(value)} is not allowed; {advice(str(value), choices)}"
    if types := re.fullmatch(r"Expected `(.*)`, got `(.*)`", message):
        return field, wrong_type(types[1].split(" | "), types[2])
    if bound := re.fullmatch(r"Expected `(?:int|float)` ([<>])= (-?\d+)(?:\.0)?", message):
        return field, f"must be at {'most' if bound[1] == '<' else 'least'} {int(bound[2]):,}"
    if "RFC3339" in message:
        return field, "expected a time such as 2025-01-31T12:00:00Z"
    return field, message.replace("`", "")


def find_slip(data: Any, typed: Any) -> tuple[FieldPath, str] | None:
    """A key that decoding passed over although it is one slip from a field that was left out, and that field."""
    children: Iterable[tuple[str | int, Any]] = ()
    if isinstance(typed, msgspec.Struct) and isinstance(data, dict):
        names = typed.__struct_encode_fields__
        for key, value in data.items():
            if key not in names and value and (meant := _meant(key, names, type(value) is list)) and meant not in data:
                return (key,), meant
        children = (
            (name, getattr(typed, field))
            for name, field in zip(names, typed.__struct_fields__, strict=True)
            if name in data
        )
    elif isinstance(typed, dict) and isinstance(data, dict):
        children = ((key, item) for key, item in typed.items() if key in data)
    elif isinstance(typed, tuple | list) and isinstance(data, list) and len(typed) == len(data):
        children = enumerate(typed)
    for step, child in children:
        if isinstance(data[step], dict | list) and data[step] is not child and (slip := find_slip(data[step], child)):
            return (step, *slip[0]), slip[1]
    return None


@lru_cache(maxsize=4096)
def _meant(key: str, names: tuple[str, ...], holds_list: bool) -> str | None:
    """The types list only the fields that bayplan reads, so a real one must not pass for a slip: `role`, `roles`."""
    match = closest(key, (name for name in names if name[0].islower()), most=1) if len(key) > 4 else None
    return None if match is None or key == f"{match}s" or (match == f"{key}s" and not holds_list) else match


def wrong_type(expected: list[str], found: str) -> str:
    wanted = " or ".join(_NOUNS.get(name, name) for name in expected if name != "null")
    cause = f"expected {wanted}, found {'a boolean' if found == 'bool' else _NOUNS.get(found, found)}"
    if "str" in expected and found in ("int", "float", "bool"):
        return f"{cause}; put it in quotes"
    if found == "str" and expected[0] in ("int", "bool"):
        return f"{cause}; write it without quotes"
    if "array" in expected and found == "object":
        return f"{cause}; start each item with '- '"
    return cause


def _options(info: Any) -> Any:
    return getattr(info, "types", (info,))


def _child(info: Any, name: str) -> Any:
    """The type of a struct's field, or with no name, of a collection's items."""
    for option in _options(info):
        for field in getattr(option, "fields", ()):
            if field.encode_name == name:
                return field.type
        if not name and (item := getattr(option, "item_type", None) or getattr(option, "value_type", None)):
            return item
    return None


def _faulty_key(mapping: dict[str, Any], info: Any) -> str | None:
    """msgspec does not say which value of a map was wrong, so try each."""
    type_ = getattr(info, "cls", str)
    for key, value in mapping.items():
        try:
            msgspec.convert(value, type_, dec_hook=decode_hook)
        except msgspec.ValidationError:
            return key
    return None
