"""Resource quantities such as `250m`, `1.5Gi` and `129e6`."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from bayplan.kube.spelling import quoted

_SYNTAX = re.compile(
    r"(?=.)([+-]?)(\d{0,64})(?:\.(\d{0,64}))?(?:[eE]([+-]?\d{1,3})|([KMGTPE]i|[numkMGTPE]?))", re.ASCII
)
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_MAX_MILLI = (2**63 - 1) * 1000  # Kubernetes counts in 64 bits
MAX_UNITS = 2**56  # 64Pi. A score multiplies an amount by 100, in 64 bits


class Quantity(int):
    """An amount in thousandths, rounded up, which is the precision that the API server stores."""

    __slots__ = ()


ResourceList = Mapping[str, Quantity]


@lru_cache(maxsize=8192, typed=True)
def parse_quantity(value: str | int | float) -> Quantity:
    match = _SYNTAX.fullmatch(str(value).strip())
    if match is None:
        raise ValueError(f"{quoted(value)} is not a quantity; write it like 250m, 2, 512Mi or 1.5Gi")
    sign, whole, fraction, exponent, suffix = match.groups("")
    # No digits at all is 0 to the server too, which is what a template makes of `{{ .missing }}Mi`.
    digits = int(whole + fraction or 0) << _BINARY.get(suffix, 0)
    power = 3 - len(fraction) + (int(exponent) if exponent else _DECIMAL.get(suffix, 0))
    milli = min(digits * 10**power if power >= 0 else -(-digits // 10**-power), _MAX_MILLI)
    return Quantity(-milli if sign == "-" else milli)


def decode_hook(type_: type, value: Any) -> Any:
    """Teaches msgspec to read a Quantity."""
    if type_ is not Quantity:
        raise NotImplementedError(type_)
    if type(value) not in (str, int, float):
        raise ValueError("expected a quantity such as 250m, 2 or 512Mi")
    return parse_quantity(value)


def to_units(resource: str, milli: int) -> int:
    """The integer that the scheduler counts in: millicores for CPU, whole units for the rest, up to MAX_UNITS."""
    units = milli if resource == "cpu" else -(-milli // 1000)
    return units if -MAX_UNITS <= units <= MAX_UNITS else MAX_UNITS if units > 0 else -MAX_UNITS


def format_units(resource: str, units: int) -> str:
    """Scheduler units for a reader, rounded where exact digits would not help."""
    if resource == "cpu":
        return f"{units}m" if units % 1000 else str(units // 1000)
    if resource.endswith(("memory", "storage")) or "hugepages-" in resource:
        for suffix, shift in reversed(_BINARY.items()):
            if abs(units) >= 1 << shift:
                return f"{units / (1 << shift):.1f}".removesuffix(".0") + suffix
    return str(units)


def format_quantity(resource: str, milli: int) -> str:
    """A quantity in thousandths for a reader."""
    base = resource.removeprefix("requests.").removeprefix("limits.")
    return format_units(base, milli if base == "cpu" else -(-milli // 1000))
