"""The functions that Kyverno adds to JMESPath, as far as they give the same answer every time."""

import base64
import hashlib
import math
import operator
import re
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import Any

import msgspec
from jmespath.functions import Functions

from bayplan.platforms.kyverno.errors import RuleError, Unsupported
from bayplan.platforms.kyverno.patterns import as_text, like, quantity, whole

_BINARY = {"Ei": 2**60, "Pi": 2**50, "Ti": 2**40, "Gi": 2**30, "Mi": 2**20, "Ki": 2**10}
_DECIMAL = {"E": 10**18, "P": 10**15, "T": 10**12, "G": 10**9, "M": 10**6, "k": 10**3}
_SMALL = {"": Fraction(1), "m": Fraction(1, 10**3), "u": Fraction(1, 10**6)}


class KyvernoFunctions(Functions):
    def call_function(self, function_name: str, resolved_args: Any) -> Any:
        if function_name not in _FUNCTIONS:
            if function_name not in self.FUNCTION_TABLE:
                raise Unsupported(f"the function {function_name}")
            return super().call_function(function_name, resolved_args)
        try:
            return _FUNCTIONS[function_name](*resolved_args)
        except re.error as error:  # Go's syntax differs at the edges, so the pattern may well be sound
            raise Unsupported(f"a regular expression in {function_name} ({error})") from None
        except (TypeError, ValueError, AttributeError, ArithmeticError, msgspec.DecodeError):
            raise RuleError(f"{function_name} cannot take {as_text(resolved_args):.80}") from None


def _number(value: Any) -> Fraction:
    """Exact, as Kyverno's decimal arithmetic is."""
    if type(value) not in (int, float):
        raise TypeError
    return Fraction(str(value))


def _json(number: Fraction) -> Any:
    return whole(float(number))


def _amount(value: str) -> Fraction:
    milli = quantity(value)
    if milli is None:
        raise Unsupported(f"arithmetic on {value:.80}")
    return Fraction(milli, 1000)


def _spelt(amount: Fraction, like_this: str) -> str:
    """A quantity in its shortest exact form, binary if the first operand was."""
    scales = (_BINARY if like_this.endswith("i") else _DECIMAL) | _SMALL
    exact = (f"{amount / size}{name}" for name, size in scales.items() if not amount % size)
    return next(exact, f"{math.ceil(amount * 10**9)}n") if amount else "0"


def _alike(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """An operation on two numbers, or on two quantities."""

    def apply(a: Any, b: Any) -> Any:
        if isinstance(a, str) and isinstance(b, str):
            return _spelt(operation(_amount(a), _amount(b)), a)
        return _json(operation(_number(a), _number(b)))

    return apply


_add = _alike(operator.add)


def _multiply(a: Any, b: Any) -> Any:
    if isinstance(b, str):
        a, b = b, a
    return _spelt(_amount(a) * _number(b), a) if isinstance(a, str) else _json(_number(a) * _number(b))


def _divide(a: Any, b: Any) -> Any:
    if isinstance(a, str) and isinstance(b, str):
        return _json(_amount(a) / _amount(b))
    if not isinstance(a, str):
        return _json(_number(a) / _number(b))
    step = _SMALL["m"] if a.endswith("m") or _amount(a) % 1 else Fraction(1)  # it keeps the quantity's precision
    return _spelt(math.trunc(_amount(a) / _number(b) / step) * step, a)


def _round(value: Any, places: Any) -> Any:
    scale = 10 ** min(int(_number(places)), 20)
    return whole(math.copysign(math.floor(abs(_number(value)) * scale + Fraction(1, 2)) / scale, value))


def _regex_replace(pattern: str, text: Any, replacement: Any) -> str:
    """Go writes groups as `$1` or `${name}`, and an unknown one as nothing."""

    def expand(match: re.Match[str]) -> str:
        groups = {str(number): each for number, each in enumerate((match[0], *match.groups()))} | match.groupdict()
        return re.sub(r"\$(?:\{(\w+)\}|(\w+))", lambda name: groups.get(name[1] or name[2]) or "", as_text(replacement))

    return re.sub(pattern, expand, as_text(text))


def _lookup(collection: Any, key: Any) -> Any:
    if isinstance(collection, list):
        return collection[int(key)] if 0 <= _number(key) < len(collection) else None
    return collection.get(key)


def _items(collection: Any, key: str, value: str) -> list[Any]:
    pairs = enumerate(collection) if isinstance(collection, list) else sorted(collection.items())
    return [{key: name, value: each} for name, each in pairs]


def _to_boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError(text)
    return text.lower() == "true"


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": _add,
    "base64_decode": lambda text: base64.b64decode(text, validate=True).decode(),
    "base64_encode": lambda text: base64.b64encode(text.encode()).decode(),
    "compare": lambda a, b: (a > b) - (a < b),
    "divide": _divide,
    "equal_fold": lambda a, b: a.lower() == b.lower(),
    "items": _items,
    "label_match": lambda wanted, labels: wanted.items() <= labels.items(),
    "lookup": _lookup,
    "modulo": _alike(lambda a, b: a - b * math.trunc(a / b)),
    "multiply": _multiply,
    "object_from_lists": lambda keys, values: {key: _lookup(values, index) for index, key in enumerate(keys)},
    "parse_json": msgspec.json.decode,
    "pattern_match": lambda pattern, text: like(as_text(text), pattern),
    "regex_match": lambda pattern, text: re.search(pattern, as_text(text)) is not None,
    "regex_replace_all": _regex_replace,
    "regex_replace_all_literal": lambda pattern, text, new: re.sub(pattern, lambda _: as_text(new), as_text(text)),
    "replace": lambda text, old, new, times: text.replace(old, new, int(times)),
    "replace_all": lambda text, old, new: text.replace(old, new),
    "round": _round,
    "sha256": lambda text: hashlib.sha256(text.encode()).hexdigest(),
    "split": lambda text, separator: text.split(separator) if separator else list(text),
    "subtract": _alike(operator.sub),
    "sum": lambda items: reduce(_add, items),
    "to_boolean": _to_boolean,
    "to_lower": str.lower,
    "to_string": as_text,
    "to_upper": str.upper,
    "trim": str.strip,
    "trim_prefix": str.removeprefix,
    "truncate": lambda text, length: text[: max(int(length), 0)],
}
