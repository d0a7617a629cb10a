"""Lines for a terminal: wrapped, aligned, coloured, and with no way for input to smuggle in escapes."""

import re
import textwrap
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

T = TypeVar("T")

# Control characters, and those that reorder text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_NARROWEST_TEXT = 20


class Span(NamedTuple):
    text: str
    style: str = ""  # names from _CODES, apart by spaces


Cell = str | Span


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


@dataclass
class Page:
    width: int = 100
    colour: bool = False
    everything: bool = False  # never cut a list short
    _lines: list[str] = field(default_factory=list)

    def line(self, *cells: Cell, indent: int = 0) -> None:
        self._lines.append((" " * indent + "".join(map(self._paint, cells))).rstrip())

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def heading(self, text: str) -> None:
        self.gap()
        self.prose(text, style="bold")
        self.gap()

    def prose(self, text: str, *, indent: int = 0, hang: int = 0, style: str = "") -> None:
        width = max(self.width - indent, _NARROWEST_TEXT)
        wrapped = textwrap.wrap(
            printable(text), width, subsequent_indent=" " * hang, break_long_words=False, break_on_hyphens=False
        )
        for part in wrapped:
            self.line(Span(part, style), indent=indent)

    def table(self, rows: Sequence[Sequence[Cell]], *, indent: int = 0, right: Collection[int] = ()) -> None:
        spans = [[_span(cell) for cell in row] for row in rows]
        widths = [max(len(cell.text) for cell in column) for column in zip(*spans, strict=True)]
        for row in spans:
            padded = (
                Span((text.rjust(width) if index in right else text.ljust(width)), style)
                for index, ((text, style), width) in enumerate(zip(row, widths, strict=True))
                if width
            )
            self.line(*(part for cell in padded for part in (cell, "  ")), indent=indent)

    def some(self, items: Sequence[T], most: int, noun: str, indent: int = 2) -> Iterable[T]:
        """The first few, and after them a line for the rest."""
        cut = not self.everything and len(items) > most + 1
        yield from items[:most] if cut else items
        if cut:
            self.line(Span(f"... and {len(items) - most:,} more {noun} (--all shows them)", "dim"), indent=indent)

    def text(self) -> str:
        return "\n".join(self._lines).strip("\n") + "\n"

    def _paint(self, cell: Cell) -> str:
        text, style = _span(cell)
        if not (self.colour and style and text.strip()):
            return text
        return f"\x1b[{';'.join(_CODES[name] for name in style.split())}m{text}\x1b[0m"


def _span(cell: Cell) -> Span:
    return Span(printable(cell)) if isinstance(cell, str) else Span(printable(cell.text), cell.style)
