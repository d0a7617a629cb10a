"""New values as text, in the manner of the document that they go into."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

from bayplan.edits.tree import Node, column, content_start, line_start, starts_line
from bayplan.inputs.scalars import resolve

T = TypeVar("T")

# Less than YAML allows, so that every parser reads it alike, in block and in flow.
_PLAIN = re.compile(r"[A-Za-z_/$][\w./$-]*(?: [\w./-]+)*|[0-9]+[A-Za-z%]+", re.ASCII)


class Style(NamedTuple):
    newline: str = "\n"
    indent: str = "  "  # of a mapping under a key
    list_indent: int = 0  # of a dash under a key
    dash: str = "- "
    quote: str = '"'  # for strings that need one
    padding: str = ""  # inside the braces of a flow mapping
    space: str = " "  # after a colon or a comma in flow
    json: bool = False


def style_of(text: str, root: Node) -> Style:
    """The most common way in which the document does each thing."""
    nodes = [node for _, node in root.walk()]
    entries = [member for node in nodes if node.shape is dict for member in node.members]
    nested = [
        (member.node, text[line_start(text, first) : first].removeprefix(margin(text, member.start, flow=root.flow)))
        for member in entries
        if member.node.members and member.node.flow == root.flow
        if starts_line(text, first := member.node.members[0].start)
    ]
    items = [member for node in nodes if node.shape is list and not node.flow for member in node.members]
    gaps = [text[member.after : member.node.start] for member in items if member.node.shape is dict]
    braces = [content_start(text, node) for node in nodes if node.flow and node.shape is dict and node.members]
    as_json = root.flow and all(text[member.start] == '"' for member in entries)
    top = margin(text, root.members[0].start, flow=True) if root.flow and root.members else ""
    indent = _commonest((step for node, step in nested if step and (node.shape is dict or node.flow)), top or "  ")
    return Style(
        newline="\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n",
        indent=indent,
        list_indent=_commonest((len(step) for node, step in nested if node.shape is list), len(indent)),
        dash="-" + _commonest((gap for gap in gaps if gap and not gap.strip(" ")), " "),
        quote=_commonest((node.style for node in nodes if node.style in ("'", '"')), '"'),
        padding=_commonest((" " if text[at + 1] == " " else "" for at in braces if text[at + 1] not in "\r\n"), ""),
        space=_commonest((" " if text[member.after].isspace() else "" for member in entries), " ") if as_json else " ",
        json=as_json,
    )


def margin(text: str, position: int, *, flow: bool) -> str:
    """The indentation of what stands at `position`. In block style a dash before it counts as a space."""
    before = text[line_start(text, position) : position]
    return before[: len(before) - len(before.lstrip())] if flow else " " * column(text, position)


def _commonest(values: Iterable[T], default: T) -> T:
    return next((value for value, _ in Counter(values).most_common(1)), default)


def scalar(value: Any, style: Style, quote: str = "") -> str:
    """`quote` is that of the value that this one replaces."""
    if not isinstance(value, str):
        return json.dumps(value)
    if not (quote or style.json) and _PLAIN.fullmatch(value) and resolve(value) == value:
        return value
    single = (quote or style.quote) == "'" or (not quote and '"' in value)
    if single and value.isprintable() and not style.json:
        return "'" + value.replace("'", "''") + "'"
    text = json.dumps(value, ensure_ascii=False)
    return text if style.json else "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)


def is_filled(value: Any) -> bool:
    """Whether it is a mapping or a list with something in it."""
    return isinstance(value, dict | list) and bool(value)


def flow(value: Any, style: Style) -> str:
    """On one line."""
    comma = "," + style.space
    if isinstance(value, list):
        return "[" + comma.join(flow(item, style) for item in value) + "]"
    if isinstance(value, dict):
        inside = comma.join(flow_key(key, style) + flow(item, style) for key, item in value.items())
        return f"{{{style.padding}{inside}{style.padding}}}" if inside else "{}"
    return scalar(value, style)


def flow_key(key: str | int, style: Style) -> str:
    """Nothing for the index of a list item."""
    return "" if isinstance(key, int) else f"{scalar(key, style)}:{style.space}"


def spread_flow(value: Any, style: Style) -> list[str]:
    """One entry on each line, as in indented JSON."""
    if not is_filled(value):
        return [flow(value, style)]
    lines: list[str] = []
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if lines:
            lines[-1] += ","
        first, *rest = spread_flow(item, style)
        lines += [style.indent + line for line in (flow_key(key, style) + first, *rest)]
    return ["{", *lines, "}"] if isinstance(value, dict) else ["[", *lines, "]"]


def block(value: dict[str, Any] | list[Any], style: Style) -> list[str]:
    """The lines of a mapping or list that is not empty."""
    if isinstance(value, list):
        return [line for item in value for line in under("-", item, style)]
    return [line for key, item in value.items() for line in under(scalar(key, style) + ":", item, style)]


def under(head: str, value: Any, style: Style) -> list[str]:
    """The lines of a value in block style after `head`, which is a dash or a key with its colon."""
    if not is_filled(value):
        return [f"{head} {flow(value, style)}"]
    lines = block(value, style)
    if head == "-":
        return [style.dash + lines[0], *(" " * len(style.dash) + line for line in lines[1:])]
    indent = " " * style.list_indent if isinstance(value, list) else style.indent
    return [head, *(indent + line for line in lines)]


def as_yaml(data: dict[str, Any]) -> str:
    """An object on its own, as kubectl would lay it out."""
    return "".join(line + "\n" for line in block(data, Style()))
