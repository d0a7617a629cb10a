"""Unified diffs that `patch -p1` and `git apply` take."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from bayplan.edits.conforming import Unsafe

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
        return list(self._whole)  # difflib trims the list that it is given


def unified_diff(path: str, before: str, after: str, hidden: Collection[int] = ()) -> tuple[str, str]:
    """The diff, and a caveat or "". Context shrinks until it shows none of the `hidden` lines, counted from 0."""
    if before == after:
        return "", ""
    old, new = _lines(before), _lines(after)
    matcher = _Matcher(old, new)
    for context in range(_CONTEXT, -1, -1):
        hunks = list(matcher.get_grouped_opcodes(context))
        if not any(line in hidden for hunk in hunks for line in range(hunk[0][1], hunk[-1][2])):
            break
    else:
        raise Unsafe("the diff of its file would show a secret")
    name = _name(path)
    text = f"--- {_quoted('a/' + name)}\n+++ {_quoted('b/' + name)}\n"
    text += "".join(_hunk(hunk, old, new) for hunk in hunks)
    shown = re.sub("[\ud800-\udfff]", "\ufffd", text)
    if shown != text:
        return shown, "it is not all UTF-8, so the diff may not apply; use --write"
    return text, "" if context else "context is left out, since it holds a secret: git apply needs --unidiff-zero"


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
