"""`patchStrategicMerge`: anchors are settled against the object, which leaves an ordinary strategic merge patch."""

import re
from typing import Any

from bayplan.kube.meta import Json
from bayplan.kube.patch import three_way
from bayplan.platforms.kyverno.errors import RuleError, Unsupported
from bayplan.platforms.kyverno.patterns import fits

_ANCHOR = re.compile(r"([+<=X^]?)\((.+)\)")
_IF, _IF_ANYWHERE, _IF_ABSENT = "", "<", "+"
_NOTHING = object()


class _Unmet(Exception):
    """A condition fails. That drops the list item that it is in; a global one, or any outside a list, drops all."""

    def __init__(self, anchor: str) -> None:
        self.anchor = anchor


def merged(resource: Json, overlay: Any) -> Json:
    if not isinstance(overlay, dict):
        raise RuleError("patchStrategicMerge is not a mapping")
    try:
        patch = _plain(overlay, resource, {})
    except _Unmet:
        return resource
    return resource if patch is _NOTHING else three_way(resource, {}, patch, strategic=True)


# For each `+(key)`, by its mapping's identity and its key: whether it adds. In a list, Kyverno decides that on the
# first item that it looks at, and then treats the later items alike.
_Decisions = dict[tuple[int, str], bool]


def _plain(overlay: Any, found: Any, adds: _Decisions) -> Any:
    if isinstance(overlay, dict):
        return _mapping(overlay, found if isinstance(found, dict) else {}, adds)
    if isinstance(overlay, list) and overlay:
        found = found if isinstance(found, list) else []
        items = [each for item in overlay for each in _items(item, found, adds) if each is not _NOTHING]
        return items or _NOTHING
    return overlay


def _mapping(overlay: Json, found: Json, adds: _Decisions) -> Any:
    fields = [(*_anchor(written), value) for written, value in overlay.items()]
    for anchor, key, _ in fields:
        if anchor == _IF_ABSENT:
            adds.setdefault((id(overlay), key), key not in found)
    for anchor, key, value in sorted(fields, key=lambda field: field[0] != _IF_ANYWHERE):
        if anchor in (_IF, _IF_ANYWHERE) and not (key in found and (_only_adds(value) or fits(found[key], value))):
            raise _Unmet(anchor)
    patch = {
        key: _plain(value, found.get(key), adds)
        for anchor, key, value in fields
        if anchor is None or (adds[id(overlay), key] if anchor == _IF_ABSENT else _only_adds(value))
    }
    return {key: value for key, value in patch.items() if value is not _NOTHING} or _NOTHING


def _items(item: Any, found: list[Any], adds: _Decisions) -> list[Any]:
    """An item with anchors stands for every item that meets them, each by its name."""
    anchors = _anchors_in(item)
    if not anchors:
        return [_plain(item, None, adds)]
    patches, unmet = [], set()
    for each in found:
        try:
            patches.append((each, _plain(item, each, adds)))
        except _Unmet as error:
            unmet.add(error.anchor)
    if _IF_ANYWHERE in anchors:
        if not patches and (_IF_ANYWHERE in unmet or not found):
            raise _Unmet(_IF_ANYWHERE)
        return []
    return [
        patch | {"name": each["name"]}
        for each, patch in patches
        if isinstance(patch, dict) and isinstance(each, dict) and each.get("name")
    ]


def _anchor(written: str) -> tuple[str | None, str]:
    match = _ANCHOR.fullmatch(written.strip())
    if written.startswith("$") or (match and match[1] not in (_IF, _IF_ANYWHERE, _IF_ABSENT)):
        raise Unsupported(f"{written} in a patch")
    return (match[1], match[2]) if match else (None, written)


def _only_adds(condition: Any) -> bool:
    """`(key): {+(other): value}` asks only that the key be there."""
    return isinstance(condition, dict) and any(_anchor(key)[0] == _IF_ABSENT for key in condition)


def _anchors_in(overlay: Any) -> set[str | None]:
    if isinstance(overlay, dict):
        return ({_anchor(key)[0] for key in overlay} - {None}) | _anchors_in(list(overlay.values()))
    return {anchor for each in overlay for anchor in _anchors_in(each)} if isinstance(overlay, list) else set()
