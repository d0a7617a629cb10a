"""Unified diffs that `patch -p1` and `git apply` take."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher
from pathlib import Path

from bayplan.edits.conforming import Unsafe

_CONTEXT = 3
_Opcode = tuple[str, int, int, int, int]


def unified_diff(path: str, before: str, after: str, hidden: Collection[int] = ()) -> tuple[str, str]:
    """The diff, and a caveat or "". Context shrinks until it shows none of the `hidden` lines, counted from 0."""
    old, new = _lines(before), _lines(after)
    changes = _changes(old, new)
    if not changes:
        return "", ""
    for context in range(_CONTEXT, -1, -1):
        hunks = _hunks(changes, context)
        if not any(line in hidden for hunk in hunks for line in range(hunk[0][1] - context, hunk[-1][2] + context)):
            break
    else:
        raise Unsafe("the diff of its file would show a secret")
    name = _name(path)
    text = f"--- {_quoted('a/' + name)}\n+++ {_quoted('b/' + name)}\n"
    text += "".join(_hunk(hunk, old, new, context) for hunk in hunks)
    shown = re.sub("[\ud800-\udfff]", "\ufffd", text)
    if shown != text:
        return shown, "it is not all UTF-8, so the diff may not apply; use --write"
    return text, "" if context else "context is left out, since it holds a secret: git apply needs --unidiff-zero"


def _lines(text: str) -> list[str]:
    """Only LF ends a line for `patch`; a CR before it is part of the line."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _changes(old: list[str], new: list[str]) -> list[_Opcode]:
    """Only the part between the first and the last difference is searched, which is quick in a long file."""
    start, end, shorter = 0, 0, min(len(old), len(new))
    while start < shorter and old[start] == new[start]:
        start += 1
    while end < shorter - start and old[-1 - end] == new[-1 - end]:
        end += 1
    matcher = SequenceMatcher(None, old[start : len(old) - end], new[start : len(new) - end])
    opcodes = matcher.get_opcodes()
    return [(tag, a + start, b + start, c + start, d + start) for tag, a, b, c, d in opcodes if tag != "equal"]


def _hunks(changes: list[_Opcode], context: int) -> list[list[_Opcode]]:
    hunks = [[changes[0]]]
    for change in changes[1:]:
        if change[1] - hunks[-1][-1][2] > 2 * context:
            hunks.append([])
        hunks[-1].append(change)
    return hunks


def _hunk(changes: list[_Opcode], old: list[str], new: list[str], context: int) -> str:
    lead, trail = min(context, changes[0][1]), min(context, len(old) - changes[-1][2])
    start = position = changes[0][1] - lead
    lines: list[str] = []
    for _, old_start, old_end, new_start, new_end in changes:
        lines += [" " + line for line in old[position:old_start]]
        lines += ["-" + line for line in old[old_start:old_end]] + ["+" + line for line in new[new_start:new_end]]
        position = old_end
    lines += [" " + line for line in old[position : position + trail]]
    ranges = f"-{_range(start, position + trail)} +{_range(changes[0][3] - lead, changes[-1][4] + trail)}"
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
