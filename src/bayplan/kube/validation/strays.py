"""Fields that are misspelt or misplaced.

kubectl refuses any unknown field, while Helm lets the server drop it, and a newer server may know it. So only one that
looks meant to steer placement is an error; the others are warned of.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from bayplan.kube.affinity import PREFERRED, REQUIRED
from bayplan.kube.meta import FieldPath, Json
from bayplan.kube.spelling import closest
from bayplan.kube.validation.shapes import SHAPES, Shape

MAX_STRAYS = 50  # in one object; each takes a search for what was meant
# Names that so many structs have that finding one elsewhere says little about where it was meant to go.
_COMMON = frozenset({"name", "annotations", "type", "protocol", "restartPolicy", "metadata"})
_MAPS = frozenset({"nodeSelector", "labels", "matchLabels", "requests", "limits", "hard", "size", "allocatable"})
# Mix-ups that are not slips of the finger.
_CONFUSED = {
    "strategy": "updateStrategy",
    "updateStrategy": "strategy",
    "replicaCount": "replicas",
    "replicas": "count",
    "priorityClass": "priorityClassName",
    "runtimeClass": "runtimeClassName",
    "storageClass": "storageClassName",
    "selector": "labelSelector",
    "nodeAntiAffinity": "nodeAffinity",
    "required": REQUIRED,
    "preferred": PREFERRED,
    "requiredDuringSchedulingRequiredDuringExecution": REQUIRED,
}


class Stray(NamedTuple):
    field: FieldPath
    cause: str
    matters: bool


def find_strays(kind: str, data: Json) -> Iterable[Stray]:
    root = SHAPES.get(kind)
    if root is None or _is_clean(data, root):
        return []
    return islice(_strays(data, root, root, ()), MAX_STRAYS)


def placed(kind: str, stray: Stray) -> Stray:
    """An unknown field from deeper than the shapes go, such as a probe. It matters if it is one of a pod's."""
    key = str(stray.field[-1])
    if kind in SHAPES and key in SHAPES["Pod"].children["spec"].placement:
        home = _nearest(key, list(_homes(SHAPES[kind], ())), stray.field[:-1])
        return Stray(stray.field, f"misplaced field; it belongs {home}", True) if home else stray
    return stray


def _is_clean(struct: Json, shape: Shape) -> bool:
    """`_strays` without the bookkeeping, since nearly every object has none."""
    names, _, children = shape
    if not names.issuperset(struct):
        return False
    if not children:
        return True
    for key in struct:
        if key in children:
            value = struct[key]
            for item in value if type(value) is list else (value,):
                if type(item) is dict and not _is_clean(item, children[key]):
                    return False
    return True


def _strays(value: Any, shape: Shape, root: Shape, at: FieldPath) -> Iterator[Stray]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _strays(item, shape, root, (*at, index))
    elif isinstance(value, dict):
        empty = ""  # the field just before, if it has no value: what follows may have been meant as that
        for key, item in value.items():
            if key in shape.children:
                yield from _strays(item, shape.children[key], root, (*at, key))
            elif key not in shape.names:
                cause, matters = _diagnose(key, shape, root, at)
                if empty and (key in shape.children[empty].names if empty in shape.children else not matters):
                    cause, matters = f"misplaced field; indent it under {empty}", True
                yield Stray((*at, key), cause, matters and item not in (None, "", [], {}))
            empty = key if item is None and key in shape.placement and (key in shape.children or key in _MAPS) else ""


def _diagnose(key: str, shape: Shape, root: Shape, at: FieldPath) -> tuple[str, bool]:
    homes = list(_homes(root, ()))
    if key not in _COMMON and f"{key}s" not in shape.names and (home := _nearest(key, homes, at)):
        return f"misplaced field; it belongs {home}", True
    if match := _CONFUSED[key] if _CONFUSED.get(key) in shape.names else closest(key, shape.names):
        return f"unknown field; did you mean {match}?", match in shape.placement
    if len(key) > 6 and (match := closest(key, {name for name, _ in homes} - _COMMON)):
        return f"unknown field; did you mean {match}, {_nearest(match, homes, at)}?", True
    if key in ("cpu", "memory") and "requests" in shape.names:
        return "misplaced field; it belongs under requests or limits", True
    # Labels written straight under a selector leave it empty, and an empty selector matches every pod.
    if "matchLabels" in shape.names:
        return "unknown field; a label belongs under matchLabels", True
    return "unknown field, which is ignored", False


def _homes(shape: Shape, at: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
    for name in shape.placement:
        yield name, at
    for name, child in shape.children.items():
        yield from _homes(child, (*at, name))


def _nearest(key: str, homes: list[tuple[str, tuple[str, ...]]], at: FieldPath) -> str | None:
    """The place for this field that is the fewest steps from where it was written."""
    here = tuple(step for step in at if isinstance(step, str))

    def steps(home: tuple[str, ...]) -> tuple[int, tuple[str, ...]]:
        shared = max(length for length in range(len(home) + 1) if home[:length] == here[:length])
        return len(home) + len(here) - 2 * shared, home

    home = min((place for name, place in homes if name == key), key=steps, default=None)
    return None if home is None else f"under {'.'.join(home)}" if home else "at the top level"
