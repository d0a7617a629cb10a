"""The functions that Kubernetes adds to CEL, and the operators in which cel-python differs from it."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import re2
from celpy.celtypes import BoolType
from celpy.evaluation import CELEvalError, base_functions

from bayplan.kube.cel.values import Failure, Optional, Unknown, from_json, select, worst
from bayplan.kube.quantity import parse_quantity


@dataclass(frozen=True, order=True)
class _Quantity:
    milli: int


def combined(values: list[Any], decisive: bool) -> Any:
    """`||` if `decisive` is true, and `&&` if it is false. One decisive value outweighs any error."""
    if any(isinstance(value, BoolType) and bool(value) == decisive for value in values):
        return BoolType(decisive)
    if all(isinstance(value, BoolType) for value in values):
        return BoolType(not decisive)
    return worst(*values) or Unknown("a condition that is neither true nor false")


def plain(value: Any) -> Any:
    """cel-python's own types refuse to be compared with one another."""
    if isinstance(value, CELEvalError):
        raise value
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, BoolType):
        return bool(value)
    return next((base(value) for base in (int, float, str) if isinstance(value, base)), value)


def strict(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of plain Python values, which passes errors on."""

    def call(*arguments: Any) -> Any:
        try:
            return worst(*arguments) or from_json(function(*map(plain, arguments)))
        except CELEvalError as error:
            return error

    return call


def _compared(compare: Callable[[Any, Any], bool], left: Any, right: Any) -> Any:
    if left is None or right is None:  # what is inside the other does not matter, and may be unknown
        return worst(left, right) or BoolType(compare(left is None, right is None))
    return strict(compare)(left, right)


def _contained(item: Any, container: Any) -> Any:
    keys = list(container) if isinstance(container, dict) else container  # a map's values may be unknown
    return strict(operator.contains)(keys, item)


def _quantity(text: str) -> _Quantity | Failure:
    try:
        return _Quantity(int(parse_quantity(text)))
    except ValueError:
        return Failure("a string is no quantity")


def _split(text: str, separator: str, most: int = -1) -> list[str]:
    return text.split(separator, most - 1 if most > 0 else -1) if most else []


def _value(optional: Optional) -> Any:
    return optional.value if optional.present else Failure("optional.none() dereference")


_OF_PLAIN_VALUES: dict[str, Callable[..., Any]] = {
    "_<_": operator.lt,
    "_<=_": operator.le,
    "_>_": operator.gt,
    "_>=_": operator.ge,
    "lowerAscii": lambda text: text.encode().lower().decode(),
    "upperAscii": lambda text: text.encode().upper().decode(),
    "trim": str.strip,
    "replace": str.replace,
    "split": _split,
    "join": lambda texts, separator="": separator.join(texts),
    "substring": lambda text, start, end=None: text[start:end],
    "indexOf": lambda within, part: within.index(part) if part in within else -1,
    "lastIndexOf": str.rfind,
    "find": lambda text, pattern: next((match[0] for match in re2.finditer(pattern, text)), ""),
    "findAll": lambda text, pattern: [match[0] for match in re2.finditer(pattern, text)],
    "sum": sum,
    "quantity": _quantity,
    "isQuantity": lambda text: isinstance(_quantity(text), _Quantity),
    "compareTo": lambda one, other: (one > other) - (one < other),
    "isGreaterThan": operator.gt,
    "isLessThan": operator.lt,
    "add": lambda one, other: _Quantity(one.milli + other.milli),
    "sub": lambda one, other: _Quantity(one.milli - other.milli),
    "asApproximateFloat": lambda amount: amount.milli / 1000,
    "asInteger": lambda amount: Failure("a quantity is no integer") if amount.milli % 1000 else amount.milli // 1000,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **base_functions,
    **{name: strict(function) for name, function in _OF_PLAIN_VALUES.items()},
    "_==_": partial(_compared, operator.eq),
    "_!=_": partial(_compared, operator.ne),
    "_||_": lambda left, right: combined([left, right], True),
    "_&&_": lambda left, right: combined([left, right], False),
    "_?_:_": lambda test, yes, no: worst(test) or base_functions["_?_:_"](test, yes, no),
    "_+_": lambda left, right: worst(left, right) or from_json(left + right),
    "_in_": _contained,
    "_[_]": select,
    "asOptional": lambda value: value if isinstance(value, Optional) else Optional(True, value),
    "hasValue": lambda optional: BoolType(optional.present),
    "orValue": lambda optional, default: optional.value if optional.present else default,
    "or": lambda optional, other: optional if optional.present else other,
    "value": _value,
}
