"""Where each value of one YAML or JSON document is written."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from bayplan.inputs.scalars import key_text, resolve
from bayplan.inputs.yaml_builder import Parser
from bayplan.kube.meta import FieldPath

MERGE = "<<"

_GAP = re.compile(r"(?:\s|#[^\r\n]*)*")
_PROPERTIES = re.compile(r"(?:[&!]\S*(?:\s|#[^\r\n]*)*)*")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[\[\]{}]|[^\s,:\[\]{}]++')


@dataclass(slots=True)
class Node:
    """Offsets count characters. `start` includes an anchor or a tag; `end` includes no comment or line end."""

    shape: type | None  # dict or list; None for a scalar or an alias
    start: int
    end: int
    flow: bool = False
    style: str = ""  # of a scalar: a quote, | or >; * for an alias
    anchor: str | None = None  # the one that it sets, or that an alias refers to
    members: list["Member"] = field(default_factory=list)

    def member(self, step: str | int) -> "Member | None":
        """Of two equal keys, the later one counts."""
        return next((member for member in reversed(self.members) if member.key == step), None)

    def walk(self, path: FieldPath = ()) -> Iterator[tuple[FieldPath, "Node"]]:
        yield path, self
        for member in self.members:
            yield from member.node.walk((*path, member.key))


class Member(NamedTuple):
    """An entry of a mapping, or an item of a list."""

    key: str | int
    start: int  # of the key or the dash
    after: int  # just past the colon or the dash
    node: Node


def readable(text: str) -> str:
    """Text of the same length that a parser takes: without stray bytes, or the byte-order marks of joined files."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text).replace("\n\ufeff", " \n")


def yaml_tree(text: str) -> Node:
    next_event = Parser(readable(text)).get_event
    next_event(), next_event()  # the starts of the stream and of the document
    return _yaml_node(text, next_event(), next_event)


def _yaml_node(text: str, event: Any, next_event: Any) -> Node:
    start, end = event.start_mark.index, event.end_mark.index
    if isinstance(event, yaml.AliasEvent):
        return Node(None, start, end, style="*", anchor=event.anchor)
    if isinstance(event, yaml.ScalarEvent):
        style = event.style or ""
        if style in ("|", ">"):
            end = start + len(_without_blank_tail(text[start:end], event.value))
        return Node(None, start, end, style=style, anchor=event.anchor)
    shape = dict if isinstance(event, yaml.MappingStartEvent) else list
    node = Node(shape, start, end, bool(event.flow_style), anchor=event.anchor)
    while type(event := next_event()) not in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
        child = _yaml_node(text, event, next_event)
        if shape is dict:
            colon = skip_gap(text, child.end)
            after = colon + 1 if text.startswith(":", colon) else child.end
            member = Member(_key(event), child.start, after, _yaml_node(text, next_event(), next_event))
        elif node.flow:
            member = Member(len(node.members), child.start, child.start, child)
        else:
            dash = skip_gap(text, node.members[-1].node.end) if node.members else content_start(text, node)
            member = Member(len(node.members), dash, dash + 1, child)
        if member.node.start == member.node.end:  # nothing is written
            member.node.start = member.node.end = member.after
        node.members.append(member)
    node.end = event.end_mark.index if node.flow else node.members[-1].node.end
    return node


def _without_blank_tail(written: str, value: str) -> str:
    """The parser counts the blank lines after a block scalar as part of it, which they are only under `|+`."""
    return re.sub(r"\r?\n *\Z" if value.endswith("\n\n") else r"(?:\r?\n *)+\Z", "", written)


def _key(event: Any) -> str:
    if not isinstance(event, yaml.ScalarEvent):
        return "*"
    return str(event.value) if event.style or event.tag else key_text(resolve(event.value))


def json_tree(text: str) -> Node:
    """The text must be sound JSON. YAML's parser would refuse some of that, such as an escaped emoji."""
    tokens = _JSON_TOKEN.finditer(text)

    def read(token: re.Match[str]) -> Node:
        if token[0] not in ("{", "["):
            return Node(None, token.start(), token.end(), style='"')
        node = Node(dict if token[0] == "{" else list, token.start(), token.end(), flow=True)
        while (token := next(tokens))[0] not in ("}", "]"):
            if node.shape is dict:
                after = text.index(":", token.end()) + 1
                node.members.append(Member(json.loads(token[0]), token.start(), after, read(next(tokens))))
            else:
                node.members.append(Member(len(node.members), token.start(), token.start(), read(token)))
        node.end = token.end()
        return node

    return read(next(tokens))


def skip_gap(text: str, position: int) -> int:
    """Past white space and comments."""
    return _end_of(_GAP, text, position)


def content_start(text: str, node: Node) -> int:
    """Past the node's anchor and tag."""
    return _end_of(_PROPERTIES, text, node.start)


def _end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def line_end(text: str, position: int) -> int:
    """Where the line's CR or LF stands."""
    end = text.find("\n", position)
    if end < 0:
        return len(text)
    return end - 1 if end > position and text[end - 1] == "\r" else end


def column(text: str, position: int) -> int:
    return position - line_start(text, position)


def starts_line(text: str, position: int) -> bool:
    return not text[line_start(text, position) : position].strip()


def comments(text: str, start: int, end: int, node: Node) -> list[re.Match[str]]:
    """Those between two offsets, which have `node` between them and no other value."""
    scalars = [each for _, each in node.walk() if each.shape is None]
    found, pattern = [], re.compile(r"(?<=\s)#[^\r\n]*")
    while match := pattern.search(text, start, end):
        inside = next((each for each in scalars if each.start <= match.start() < each.end), None)
        if inside and not (inside.style in ("|", ">") and match.start() < line_end(text, inside.start)):
            start = inside.end
        else:
            found.append(match)
            start = match.end()
    return found
