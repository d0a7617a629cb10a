"""Unified diffs that `patch -p1` and `git apply` take."""

import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any

_CONTEXT = 3
_Opcode = tuple[Any, int, int, int, int]


class _Matcher(SequenceMatcher[str]):
    def __init__(self, old: list[str], new: list[str]) -> None:
        """Only the part between the first and the last difference is searched, which is quick in a long file."""
        start, end, shorter = 0, 0, min(len(old), len(new))
        while start < shorter and old[start] == new[start]:
            start += 1
        while end < shorter - start and old[-1 - end] == new[-1 - end]:
            end += 1
        super().__init__(None, old[start : len(old) - end], new[start : len(new) - end])
        middle = [(tag, a + start, b + start, c + start, d + start) for tag, a, b, c, d in super().get_opcodes()]
        tail = ("equal", len(old) - end, len(old), len(new) - end, len(new))
        self._whole: list[_Opcode] = [("equal", 0, start, 0, start), *middle, tail]

    def get_opcodes(self) -> list[_Opcode]:
        return self._whole


def unified_diff(path: str, before: str, after: str, hidden: Collection[int] = ()) -> tuple[str, str]:
    """The diff, and a caveat or "". It shows none of the `hidden` lines, counted from 0; if one changes, no diff."""
    if before == after:
        return "", ""
    old, new = _lines(before), _lines(after)
    changes = [opcode for opcode in _Matcher(old, new).get_opcodes() if opcode[0] != "equal"]
    if any(line in hidden for _, start, end, _, _ in changes for line in range(start, end)):
        return "", "its diff is left out, since a line that changes may hold a secret; use --write"
    hunks = list(_with_context(_grouped(changes, hidden), hidden, len(old)))
    name = _name(path)
    text = f"--- {_quoted('a/' + name)}\n+++ {_quoted('b/' + name)}\n"
    text += "".join(_hunk(hunk, old, new) for hunk in hunks)
    shown = re.sub("[\ud800-\udfff]", "\ufffd", text)
    if shown != text:
        return shown, "it is not all UTF-8, so the diff may not apply; use --write"
    if any(start == end < len(old) for *_, (_, start, end, _, _) in hunks):
        return text, "the line after an edit may hold a secret, and is left out: git apply needs --unidiff-zero"
    return text, ""


def _grouped(changes: list[_Opcode], hidden: Collection[int]) -> list[list[_Opcode]]:
    """Changes that are near share a hunk, if all the lines between them may be shown."""
    groups = [changes[:1]]
    for earlier, change in pairwise(changes):
        gap = range(earlier[2], change[1])
        if len(gap) <= 2 * _CONTEXT and not any(line in hidden for line in gap):
            groups[-1] += [("equal", gap.start, gap.stop, earlier[4], change[3]), change]
        else:
            groups.append([change])
    return groups


def _with_context(groups: list[list[_Opcode]], hidden: Collection[int], length: int) -> Iterator[list[_Opcode]]:
    """Context stops at a hidden line. `patch` takes a hunk with less below than above for the end of the file."""

    def shown(lines: range) -> int:
        return len(list(takewhile(lambda line: line not in hidden, lines[:_CONTEXT])))

    for group in groups:
        (_, start, _, new_start, _), (_, _, end, _, new_end) = group[0], group[-1]
        above, below = shown(range(start - 1, -1, -1)), shown(range(end, length))
        if end + below < length:
            above = min(above, below)
        first = ("equal", start - above, start, new_start - above, new_start)
        yield [first, *group, ("equal", end, end + below, new_end, new_end + below)]


def _lines(text: str) -> list[str]:
    """Only LF ends a line for `patch`; a CR before it is part of the line."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _hunk(opcodes: list[_Opcode], old: list[str], new: list[str]) -> str:
    lines: list[str] = []
    for tag, old_start, old_end, new_start, new_end in opcodes:
        if tag == "equal":
            lines += [" " + line for line in old[old_start:old_end]]
        else:
            lines += ["-" + line for line in old[old_start:old_end]] + ["+" + line for line in new[new_start:new_end]]
    ranges = f"-{_range(opcodes[0][1], opcodes[-1][2])} +{_range(opcodes[0][3], opcodes[-1][4])}"
    body = "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
    return f"@@ {ranges} @@\n{body}"


def _range(start: int, end: int) -> str:
    return f"{start + 1},{end - start}" if end > start else f"{start},0"


def _name(path: str) -> str:
    """Neither tool follows a link or `..`. A file outside the current folder is named from the root."""
    real, here = Path(path).resolve(), Path.cwd().resolve()
    return real.relative_to(here if real.is_relative_to(here) else real.anchor).as_posix()


def _quoted(name: str) -> str:
    """As git writes an awkward name."""
    if name.isprintable() and not re.search(r'["\\]', name):
        return f"{name}\t" if " " in name else name
    raw = name.encode(errors="surrogateescape")
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03o}" for b in raw) + '"'
