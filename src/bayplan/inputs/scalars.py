"""YAML scalars as kubectl reads them: YAML 1.1 as Go has it, then through JSON."""

import math
import re
import struct

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    spelling: value
    for value, words in ((True, "y yes true on"), (False, "n no false off"), (None, "null ~"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_WORDS[""] = None
_INTEGER = re.compile(r"([+-]?)(?:0[xX]([0-9a-fA-F]+)|0[bB]([01]+)|0[oO]?([0-7]+)|(0|[1-9][0-9]{0,19}))")
_FLOAT = re.compile(r"[+-]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][+-]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[+-]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)")


def resolve(text: str) -> Scalar:
    """The value of an unquoted scalar. Raises ValueError for one that JSON cannot hold."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-.":
        return text
    if _NOT_FINITE.fullmatch(text):
        raise ValueError("infinity and NaN are not allowed; put the value in quotes")
    # Underscores may stand anywhere, except that after a leading point they must be between digits.
    digits = re.sub(r"(?<=[0-9])_(?=[0-9])" if text[0] == "." else "_", "", text)
    if match := _INTEGER.fullmatch(digits):
        group = match.lastindex or 0
        number = int(match[1] + match[group], {2: 16, 3: 2, 4: 8, 5: 10}[group])
        if -(2**63) <= number < 2**64:
            return number
    if _FLOAT.fullmatch(digits) and math.isfinite(real := float(digits)):
        return int(real) if real.is_integer() and abs(real) < 2**63 else real
    return text


def resolve_tagged(tag: str, text: str) -> Scalar:
    """The value of a scalar with a tag such as `!!str`. Unknown tags leave it a string."""
    name = tag.removeprefix("tag:yaml.org,2002:")
    if name == "binary":
        import base64

        return base64.b64decode(text).decode(errors="replace")
    types = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}.get(name)
    if types is None:
        return text
    value = resolve(text)
    if type(value) not in types:
        raise ValueError(f"the value does not fit its tag !!{name}")
    return value


def key_text(key: Scalar) -> str:
    """JSON keys are strings, so `on: x` has the key `true`."""
    if key is None:
        raise ValueError("a key is empty or null; put it in quotes")
    if isinstance(key, bool):
        return str(key).lower()
    if isinstance(key, float) and abs(key) < 1e38:  # kubectl writes the shortest form that a 32-bit float tells apart
        single = struct.pack("f", key)
        return next(text for digits in range(1, 18) if struct.pack("f", float(text := f"{key:.{digits}g}")) == single)
    return str(key)
