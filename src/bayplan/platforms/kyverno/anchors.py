"""The patterns of validate rules, whose keys may be anchors such as `=(hostPath)`."""

import re
from collections.abc import Iterable
from enum import Enum
from typing import Any, NamedTuple

from bayplan.kube.digests import digest_in
from bayplan.kube.meta import Json
from bayplan.platforms.kyverno.errors import Unsupported
from bayplan.platforms.kyverno.patterns import fits, like

_ANCHOR = re.compile(r"([=X^<]?)\((.+)\)")


class Mismatch(NamedTuple):
    path: str


class Skipped(Enum):
    """A condition does not hold, so this part of the pattern does not apply."""

    SKIPPED = 0


Result = Mismatch | Skipped | None


def mismatch(value: Any, pattern: Any, path: str = "") -> Result:
    """None if the value fits."""
    if isinstance(pattern, dict):
        return _of_mapping(value, pattern, path) if isinstance(value, dict) else Mismatch(path)
    if isinstance(pattern, list):
        if not (isinstance(value, list) and pattern):
            return Mismatch(path)
        return _together(mismatch(item, pattern[0], f"{path}/{index}") for index, item in enumerate(value))
    if isinstance(value, str) and digest_in(value) and pattern not in ("*", "?*"):
        raise Unsupported("a value that the input does not show")
    return None if _scalar_fits(value, pattern) else Mismatch(path)


def _scalar_fits(value: Any, pattern: Any) -> bool:
    if pattern is None:
        return not value
    if isinstance(pattern, bool):
        return value is pattern
    if value is None:  # it counts as a quantity of zero, and as no string
        return isinstance(pattern, str) and bool(re.fullmatch(r"[^*]*\d[^*]*", pattern)) and fits(0, pattern)
    return fits(value, pattern)


def _of_mapping(mapping: Json, pattern: Json, path: str) -> Result:
    """Conditions come first, since they decide whether the rest applies."""
    order = sorted(pattern, key=lambda key: (not _ANCHOR.fullmatch(key), not _has_anchor(pattern[key]), key))
    return next(filter(None, (_of_field(mapping, key, pattern[key], path) for key in order)), None)


def _of_field(mapping: Json, written: str, pattern: Any, path: str) -> Result:
    anchor = _ANCHOR.fullmatch(written)
    sign, key = anchor.groups() if anchor else (None, written)
    if path.endswith(("metadata/labels", "metadata/annotations")):
        key = next((each for each in mapping if like(each, key)), key)
    value, path = mapping.get(key), f"{path}/{key}"
    if sign is None:
        if pattern == "*":
            return Mismatch(path) if value is None else None
        return mismatch(value, pattern, path)
    if key not in mapping:
        return Skipped.SKIPPED if sign == "" else None
    if sign == "X":
        return Mismatch(path)
    if sign == "^":
        exists = isinstance(value, list) and all(any(not mismatch(item, each) for item in value) for each in pattern)
        return None if exists else Mismatch(path)
    result = mismatch(value, pattern, path)
    return Skipped.SKIPPED if result and sign != "=" else result


def _together(results: Iterable[Result]) -> Result:
    """One mismatch fails them all. They are skipped only if each is."""
    found = list(results)
    if failure := next((each for each in found if isinstance(each, Mismatch)), None):
        return failure
    return Skipped.SKIPPED if found and None not in found else None


def _has_anchor(pattern: Any) -> bool:
    if isinstance(pattern, dict):
        return any(_ANCHOR.fullmatch(key) or _has_anchor(each) for key, each in pattern.items())
    return isinstance(pattern, list) and any(map(_has_anchor, pattern))
