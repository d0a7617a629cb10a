"""The smallest changes to a document's text: put in, take out or replace one member of a mapping or list."""

import re
from dataclasses import dataclass
from typing import Any

from bayplan.edits import rendering
from bayplan.edits.rendering import Style, is_filled, margin
from bayplan.edits.tree import (
    Member,
    Node,
    column,
    comments,
    content_start,
    line_end,
    line_start,
    skip_gap,
    starts_line,
)

_COMMENT_LINE = re.compile(r"\r?\n( *)#[^\r\n]*")


@dataclass(frozen=True)
class Splicer:
    """Each method returns the whole new text. The comments on lines that go are kept, on lines of their own."""

    text: str
    style: Style
    parent: Node

    def _with(self, start: int, end: int, new: str) -> str:
        return self.text[:start] + new + self.text[end:]

    def _join(self, lines: list[str], indent: str) -> str:
        return (self.style.newline + indent).join(lines)

    def _inline(self, node: Node, value: Any) -> str:
        """A value where `node` stands, keeping its anchor and its sort of quotes."""
        anchor = f"&{node.anchor} " if node.anchor and node.style != "*" else ""
        if isinstance(value, str) and node.style in ("'", '"'):
            return anchor + rendering.scalar(value, self.style, node.style)
        return anchor + rendering.flow(value, self.style)


class BlockSplicer(Splicer):
    def insert(self, index: int, key: str | int, value: Any) -> str:
        members = self.parent.members
        neighbour = members[max(index - 1, 0)]
        indent = margin(self.text, neighbour.start, flow=False)
        head = "-" if isinstance(key, int) else rendering.scalar(key, self.style) + ":"
        if head == "-" and neighbour.node.flow and neighbour.node.members:
            lines = [self.style.dash + rendering.flow(value, self.style)]
        else:
            lines = rendering.under(head, value, self.style)
        if index == 0:
            return self._with(neighbour.start, neighbour.start, self._join([*lines, ""], indent))
        end = line_end(self.text, neighbour.node.end)
        while (comment := _COMMENT_LINE.match(self.text, end)) and len(comment[1]) > len(indent):
            end = comment.end()  # it belongs to the member above
        return self._with(end, end, self._join(["", *lines], indent))

    def remove(self, member: Member) -> str:
        text, indent = self.text, margin(self.text, member.start, flow=False)
        end = line_end(text, member.node.end)
        kept = [comment[0] for comment in comments(text, member.after, end, member.node)]
        if kept:
            return self._with(member.start, end, self._join(kept, indent))
        if not starts_line(text, member.start):  # it follows a dash, and the next one takes its place
            return self._with(member.start, len(text) - len(text[end:].lstrip()), "")
        start = line_start(text, member.start)
        if end < len(text):
            return self._with(start, text.index("\n", end) + 1, "")
        return text[:start].removesuffix("\n").removesuffix("\r")

    def replace(self, member: Member, value: Any) -> str:
        text, node = self.text, member.node
        if node.style == "|" and (literal := self._literal(node, value)):
            return literal
        on_its_line = member.after < node.start and node.end <= line_end(text, member.after)
        if on_its_line and not is_filled(value):
            return self._with(node.start, node.end, self._inline(node, value))
        end = line_end(text, node.end)
        kept = comments(text, member.after, end, node)
        lines = rendering.under(text[member.start : member.after], value, self.style)
        if kept and kept[0].start() < line_end(text, member.after):
            before = text[: kept[0].start()]
            lines[0] += before[len(before.rstrip(" \t")) :] + kept.pop(0)[0]
        lines += [comment[0] for comment in kept]
        return self._with(member.start, end, self._join(lines, margin(text, member.start, flow=False)))

    def _literal(self, node: Node, value: Any) -> str | None:
        """A script stays a script, so that only the lines that differ show in the diff."""
        text = self.text
        header = line_end(text, content_start(text, node))
        first = re.compile(r"\S").search(text, header, node.end)
        if not (first and isinstance(value, str)) or value[:1].isspace() or not value.replace("\n", "").isprintable():
            return None
        indicator = text[content_start(text, node) : header].partition("#")[0].strip()
        ending = "\n" if indicator == "|" and node.end < len(text) else ""
        if not value or indicator not in ("|", "|-") or value != value.rstrip() + ending:
            return None
        indent = " " * column(text, first.start())
        lines = [line and indent + line for line in value.rstrip().split("\n")]
        return self._with(header, node.end, self._join(["", *lines], ""))


class FlowSplicer(Splicer):
    def insert(self, index: int, key: str | int, value: Any) -> str:
        text, members = self.text, self.parent.members
        neighbour = members[max(index - 1, 0)]
        head, indent = rendering.flow_key(key, self.style), margin(text, neighbour.start, flow=True)
        own_line = starts_line(text, neighbour.start)
        new = head + self._value(neighbour, value)
        gap = self.style.newline + indent if own_line else self.style.space
        if index == 0:
            return self._with(neighbour.start, neighbour.start, f"{new},{gap}")
        end, stop = neighbour.node.end, line_end(text, neighbour.node.end)
        rest = re.fullmatch(r"\s*(,?)\s*(?:#.*)?", text[end:stop])
        if not (own_line and rest) or (not rest[1] and text[skip_gap(text, end)] == ","):
            return self._with(end, end, f",{gap}{new}")
        return self._with(end, stop, f"{rest[0]}{gap}{new}," if rest[1] else f",{rest[0]}{gap}{new}")

    def remove(self, member: Member) -> str:
        text, members = self.text, self.parent.members
        start, end = member.start, member.node.end
        comma = skip_gap(text, end)
        if text[comma] == ",":
            end = comma + 1
        else:
            comma = skip_gap(text, members[members.index(member) - 1].node.end)
            text = f"{text[:comma]}\0{text[comma + 1 :]}"  # marked, so that offsets hold until it goes
        kept = [comment[0] for comment in comments(text, member.after, end, member.node)]
        before, after = text[:start], text[end:]
        if kept:
            between = self._join([*kept, ""], margin(text, start, flow=True))
            before += between if before[-1].isspace() else " " + between
        elif starts_line(text, start) and not text[end : line_end(text, end)].strip():
            before, after = text[: line_start(text, start)], after.partition("\n")[2]
        elif comma > start or starts_line(text, start):
            after = after.lstrip(" ") if not after.lstrip(" ").startswith("#") or before[-1].isspace() else after
        else:
            before = before.rstrip(" ")
        return before.replace("\0", "") + after

    def replace(self, member: Member, value: Any) -> str:
        node = member.node
        new = self._value(member, value) if is_filled(value) else self._inline(node, value)
        if node.start == node.end:
            new = (" " if self.text[node.start - 1] == ":" else ": ") + new
        kept = [" " + comment[0] for comment in comments(self.text, node.start, node.end, node)]
        indent = margin(self.text, member.start, flow=True)
        return self._with(node.start, node.end, new + self._join([*kept, ""], indent))

    def _value(self, neighbour: Member, value: Any) -> str:
        """Spread over lines in indented JSON, unless it joins a list whose items take one line each."""
        text, node = self.text, neighbour.node
        short = isinstance(neighbour.key, int) and node.members and line_end(text, node.start) >= node.end
        if not (self.style.json and starts_line(text, neighbour.start)) or short:
            return rendering.flow(value, self.style)
        return self._join(rendering.spread_flow(value, self.style), margin(text, neighbour.start, flow=True))
