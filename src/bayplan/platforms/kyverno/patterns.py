"""Kyverno's wildcards, and the patterns that conditional anchors hold."""

import operator
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

import msgspec

from bayplan.kube.quantity import parse_quantity
from bayplan.platforms.kyverno.errors import Unsupported

_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_RANGE = re.compile(r"([-+]?\d[\d.]*[A-Za-z]*)(!?)-([-+]?\d[\d.]*[A-Za-z]*)")
_ANCHOR = re.compile(r"[=X^<+]?\(.+\)")
_JSON = msgspec.json.Encoder(order="sorted")


def like(text: str, pattern: str) -> bool:
    """`*` stands for any characters, and `?` for one."""
    if "*" not in pattern and "?" not in pattern:
        return text == pattern
    return fnmatchcase(text, pattern.replace("[", "[[]"))


def as_text(value: Any) -> str:
    """A value as it reads inside a string."""
    return value if isinstance(value, str) else _JSON.encode(whole(value)).decode()


def whole(value: Any) -> Any:
    """Go has one type for JSON's numbers, and prints 3.0 as 3."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def quantity(value: Any) -> int | None:
    """In thousandths; None for anything that is not a number or a quantity."""
    try:
        return parse_quantity(value) if type(value) in (str, int, float) and re.search(r"\d", str(value)) else None
    except ValueError:
        return None


def is_range(text: str) -> bool:
    return _RANGE.fullmatch(text) is not None


def fits(value: Any, pattern: Any) -> bool:
    if isinstance(pattern, dict):
        if anchors := [key for key in pattern if _ANCHOR.fullmatch(key)]:
            raise Unsupported(f"the anchor {anchors[0]} inside a condition")
        return isinstance(value, dict) and all(_field_fits(value, key, each) for key, each in pattern.items())
    if isinstance(pattern, list):
        return isinstance(value, list) and bool(pattern) and all(fits(item, pattern[0]) for item in value)
    if isinstance(value, list):
        return all(fits(item, pattern) for item in value)
    if isinstance(value, dict):
        return False
    text = "" if value is None else as_text(value)
    options = as_text(pattern).split("|")
    return any(all(_scalar_fits(text, part.strip()) for part in option.split("&")) for option in options)


def _field_fits(mapping: dict[str, Any], key: str, pattern: Any) -> bool:
    return mapping.get(key) is not None if pattern == "*" else fits(mapping.get(key), pattern)


def _scalar_fits(text: str, pattern: str) -> bool:
    amount = quantity(text)
    if span := _RANGE.fullmatch(pattern):
        low, high = quantity(span[1]), quantity(span[3])
        if amount is not None and low is not None and high is not None:
            return (low <= amount <= high) != bool(span[2])
    for sign, compare in _COMPARISONS.items():
        if pattern.startswith(sign):
            bound = quantity(pattern.removeprefix(sign).strip())
            return amount is not None and bound is not None and compare(amount, bound)
    if pattern.startswith("!"):
        return not _scalar_fits(text, pattern[1:].strip())
    return like(text, pattern) or (amount is not None and amount == quantity(pattern))
