"""Preconditions."""

import operator
from collections.abc import Callable
from typing import Any

import msgspec

from bayplan.platforms.kyverno.errors import Unsupported
from bayplan.platforms.kyverno.patterns import as_text, fits, is_range, like, quantity
from bayplan.platforms.kyverno.policy import Condition, Conditions
from bayplan.platforms.kyverno.scope import Scope

_ORDERINGS: dict[str, Callable[[int, int], bool]] = {
    "GreaterThan": operator.gt,
    "GreaterThanOrEquals": operator.ge,
    "LessThan": operator.lt,
    "LessThanOrEquals": operator.le,
}
_MEMBERSHIPS: dict[str, Callable[[list[bool]], bool]] = {
    "In": all,
    "AllIn": all,
    "AnyIn": any,
    "NotIn": lambda found: not all(found),
    "AnyNotIn": lambda found: not all(found),
    "AllNotIn": lambda found: not any(found),
}


def hold(conditions: Conditions | tuple[Condition, ...], scope: Scope) -> bool:
    if isinstance(conditions, tuple):
        return all(_holds(each, scope) for each in conditions)
    some = conditions.any is None or any(_holds(each, scope) for each in conditions.any)
    return hold(conditions.all, scope) and some


def _holds(condition: Condition, scope: Scope) -> bool:
    key, value, name = scope.fill(condition.key), scope.fill(condition.value), condition.operator
    if key is None:  # no operator holds for null, not even a negative one
        return False
    if name.startswith(("Equal", "NotEqual")):
        return _equal(key, value) != name.startswith("Not")
    if name in _MEMBERSHIPS:
        found = _members(key, value)
        return found is not None and _MEMBERSHIPS[name](found)
    left, right = quantity(key), quantity(value)
    if name in _ORDERINGS and left is not None and right is not None:
        return _ORDERINGS[name](left, right)
    if name not in _ORDERINGS or all(isinstance(each, str) and each[:1].isdigit() for each in (key, value)):
        raise Unsupported(f"{name} on durations or versions")
    return False


def _equal(key: Any, value: Any) -> bool:
    if isinstance(key, str):
        if not isinstance(value, str):
            return False
        return like(key, value) if quantity(key) is None else quantity(key) == quantity(value)
    if isinstance(key, bool) or isinstance(value, bool):
        return key is value
    if isinstance(key, int | float) and isinstance(value, str):
        return value[-1:].isdigit() and quantity(key) == quantity(value)
    return bool(key == value)


def _members(key: Any, value: Any) -> list[bool] | None:
    """For each key, whether the value has it. None for types that cannot be compared."""
    keys = [as_text(each) for each in (key if isinstance(key, list) else [key])]
    if isinstance(value, str):
        if is_range(value):
            return [fits(each, value) for each in keys]
        value = _listed(value)
    if isinstance(key, dict) or not isinstance(value, list):
        return None
    values = [as_text(each) for each in value]
    return [any(like(each, other) or like(other, each) for other in values) for each in keys]


def _listed(text: str) -> list[str]:
    try:
        return msgspec.json.decode(text, type=list[str])
    except msgspec.DecodeError:
        return [text]
