"""What a diff or a patch must not show."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from bayplan.edits.layout import Layout
from bayplan.edits.tree import Node
from bayplan.kube.meta import FieldPath, value_at

_CREDENTIAL = re.compile(
    r"""(?:pass_?(?:word|wd|phrase)|(?<!Account)token|secret|(?:api|access|secret|private)[-_]?key)["']?[ \t]*[:=]"""
    r"""[ \t]*[^\s{]|://[^/\s:]*:[^/\s@]+@""",
    re.IGNORECASE,
)
_SETTINGS = re.compile(r"env|.*Env|.*[eE]nvVar(?:iable)?s|environment|httpHeaders")  # names, each with a value
_FREE_TEXT = re.compile(r"userData|.*/last-applied-configuration")
_COMMAND_LINE = re.compile(r"args|command|.*Commands?")
_LOGS_IN = re.compile(r"pass|pwd|token|secret|key|credential|auth|login|dsn", re.IGNORECASE)
HIDDEN = "(hidden)"
_DATA = ("data", "stringData", "binaryData")


def secret_lines(layout: Layout, edited: Mapping[int, Any]) -> set[int]:
    """Counted from 0: env values, the data of Secrets and ConfigMaps, and what looks like a credential.

    `edited` has the new value of each part that changes. A setting that the edit itself changes may be shown.
    """
    lines = "".join(layout.parts).split("\n")
    found = {number for number, line in enumerate(lines) if _CREDENTIAL.search(line)}
    first = 0
    for part, text in enumerate(layout.parts):
        old = layout.value(part)
        for node in _private_nodes(layout.syntax.tree(text), old, edited.get(part, old)):
            start = first + text.count("\n", 0, node.start)
            found.update(range(start, start + text.count("\n", node.start, node.end) + 1))
        first += text.count("\n")
    return found


def masked(patch: Any, old: Any, path: FieldPath = ()) -> Any:
    """A merge patch holds a changed list whole. This hides the private values in it that it does not change."""
    if path and _is_private(path, old) and value_at(old, path) == patch:
        return HIDDEN
    if isinstance(patch, dict):
        return {key: masked(value, old, (*path, key)) for key, value in patch.items()}
    if isinstance(patch, list):
        return [masked(item, old, (*path, index)) for index, item in enumerate(patch)]
    return patch


def _private_nodes(tree: Node, old: Any, new: Any) -> Iterator[Node]:
    private = []
    for path, node in tree.walk():
        borrows_settings = node.style == "*" and any(_SETTINGS.fullmatch(str(step)) for step in path[-3:])
        if (borrows_settings or _is_private(path, old)) and _stays(path, old, new):
            private.append(node)
    aliased = {each.anchor for node in private for _, each in node.walk() if each.style == "*"}
    yield from private
    yield from (node for _, node in tree.walk() if node.anchor in aliased)


def _is_private(path: FieldPath, root: Any) -> bool:
    match path:
        case (*_, str(name), int(), "value") | (*_, str(name), str()) if _SETTINGS.fullmatch(name):
            return True
        case (*owner, field, _) if field in _DATA:
            return value_at(root, (*owner, "kind")) in ("Secret", "ConfigMap")
        case (*owner, "metadata", "annotations") if value_at(root, (*owner, "kind")) == "Secret":
            return True
        case (*_, str(name)) if _COMMAND_LINE.fullmatch(name):
            return bool(_LOGS_IN.search(str(value_at(root, path))))
        case (*_, str(name)):
            return bool(_FREE_TEXT.fullmatch(name))
    return False


def _stays(path: FieldPath, old: Any, new: Any) -> bool:
    if path[-1] == "value" and isinstance(path[-2], int):  # an item may have moved up or down its list
        return value_at(old, path[:-1]) in (value_at(new, path[:-2]) or ())
    return bool(value_at(old, path) == value_at(new, path))
