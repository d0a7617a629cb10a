"""Turn msgspec's report of a wrong type into the field at fault and a cause in the user's terms."""

import re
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
    if "RFC3339" in message:
        return field, "expected a time such as 2025-01-31T12:00:00Z"
    return field, message.replace("`", "")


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
