"""Bring the text of one document to a wanted value, one splice at a time."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import yaml

from bayplan.edits.operations import Operation, applied
from bayplan.edits.rendering import Style, is_filled, style_of
from bayplan.edits.splicing import BlockSplicer, FlowSplicer
from bayplan.edits.tree import MERGE, Node, json_tree, readable, yaml_tree
from bayplan.inputs.files import looks_like_json
from bayplan.inputs.yaml_builder import Builder, BuildError
from bayplan.kube.meta import FieldPath, value_at

_MOST_SPLICES = 500
NOT_READ_BACK = "it is written in a form that cannot be edited safely"


class Unsafe(Exception):
    """Why a file cannot take an edit, as the end of a sentence."""


class Syntax(NamedTuple):
    tree: Callable[[str], Node]
    values: Callable[[str], list[Any]]  # of each document, as the loader reads them


def _yaml_values(text: str) -> list[Any]:
    try:
        return [value for value, _ in Builder(readable(text)).documents()]
    except (yaml.YAMLError, BuildError):
        raise Unsafe(NOT_READ_BACK) from None


def _json_values(text: str) -> list[Any]:
    try:
        return [msgspec.json.decode(readable(text).rstrip(", \t\r\n"))]
    except msgspec.DecodeError:
        raise Unsafe(NOT_READ_BACK) from None


YAML, JSON = Syntax(yaml_tree, _yaml_values), Syntax(json_tree, _json_values)


def same(one: Any, other: Any) -> bool:
    """Unlike `==`, it tells true from 1."""
    return bool(one == other) and _encoded(one) == _encoded(other)


def _encoded(value: Any) -> bytes:
    return msgspec.json.encode(value, order="sorted")


def conformed(text: str, syntax: Syntax, wanted: Any) -> str:
    """Each splice is read back by the loader, so the text that is returned holds exactly `wanted`."""
    style = style_of(text, syntax.tree(text))
    original = value = syntax.values(text)[0]
    fault = ""  # set once a splice has touched an anchor that is in use
    for _ in range(_MOST_SPLICES):
        if same(value, wanted):
            return text
        root = syntax.tree(text)
        path, text = _Difference(text, style).first(root, (), value, wanted)
        if fault and same(value_at(original, path), value_at(wanted, path)):
            break  # that difference was our own doing
        fault = fault or _shared(root, path)
        try:
            (after,) = syntax.values(text)
        except (Unsafe, ValueError):
            break
        if same(after, value):
            break
        value = after
    raise Unsafe(fault or NOT_READ_BACK)


def edited_text(text: str, operations: Iterable[Operation]) -> str:
    """For JSON or YAML that is held in a string. What cannot be spliced is written anew."""
    syntax = JSON if looks_like_json(text.encode()) else YAML
    try:
        values = syntax.values(text)
    except Unsafe:
        syntax, values = YAML, YAML.values(text)
    old = values[0] if values and values[0] else {}
    new = applied(old, operations)
    with suppress(Unsafe):
        if old:
            return conformed(text, syntax, new)
    return json.dumps(new)


def _shared(root: Node, path: FieldPath) -> str:
    nodes = list(root.walk())
    used = {node.anchor for _, node in nodes if node.style == "*"}
    for at, node in nodes:
        if node.style != "*" and node.anchor in used and at[: len(path)] == path[: len(at)]:
            return f"the edit would also change what else uses the anchor &{node.anchor}"
    return ""


class _Difference(NamedTuple):
    """Finds the first difference between two values, and returns its path and the text with that mended."""

    text: str
    style: Style

    def first(self, node: Node, path: FieldPath, old: Any, new: Any) -> tuple[FieldPath, str]:
        splicer = (FlowSplicer if node.flow else BlockSplicer)(self.text, self.style, node)
        action, key = _in_mapping(old, new) if isinstance(new, dict) else _in_list(old, new)
        member, path = node.member(key), (*path, key)
        if action == "insert" or (member is None and action == "change"):  # the latter overrides a merged key
            return path, splicer.insert(_position(node, key, new), key, new[key])
        if member is None:
            raise Unsafe(f"{key} comes from an anchor, by way of <<")
        if action == "remove":
            return path, splicer.remove(member)
        if member.node.members and is_filled(old[key]) and is_filled(new[key]) and type(old[key]) is type(new[key]):
            return self.first(member.node, path, old[key], new[key])
        return path, splicer.replace(member, new[key])


def _in_mapping(old: dict[str, Any], new: dict[str, Any]) -> tuple[str, Any]:
    """Removals come last, so that the mapping is never empty on the way."""
    for key, value in new.items():
        if key not in old:
            return "insert", key
        if not same(old[key], value):
            return "change", key
    return "remove", next(key for key in old if key not in new)


def _in_list(old: list[Any], new: list[Any]) -> tuple[str, Any]:
    before, after = [_encoded(item) for item in old], [_encoded(item) for item in new]
    index = 0
    while before and after and before[0] == after[0]:
        before, after, index = before[1:], after[1:], index + 1
    while before and after and before[-1] == after[-1]:
        before, after = before[:-1], after[:-1]
    if len(before) < len(after) and (not before or before[0] in after):
        return "insert", index
    if len(before) > len(after) and (not after or after[0] in before):
        return "remove", index
    return "change", index


def _position(node: Node, key: str | int, new: Any) -> int:
    """A new key follows the one that it follows in the data, and any `<<`, which would override it."""
    if isinstance(key, int):
        return key
    keys = list(new)
    ahead = {*keys[: keys.index(key)], MERGE}
    return max((index + 1 for index, member in enumerate(node.members) if member.key in ahead), default=0)
