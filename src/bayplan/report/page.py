"""Lines for a terminal: wrapped, aligned, coloured, and with no way for input to smuggle in escapes."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from bayplan.report.escaping import printable

T = TypeVar("T")

_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_NARROWEST_TEXT = 20


class Span(NamedTuple):
    text: str
    style: str = ""  # names from _CODES, apart by spaces


Cell = str | Span


@dataclass
class Page:
    width: int = 100
    colour: bool = False
    everything: bool = False  # never cut a list short
    _lines: list[str] = field(default_factory=list)

    def line(self, *cells: Cell, indent: int = 0) -> None:
        """One line, however long."""
        self._lines.append((" " * indent + "".join(map(self._paint, cells))).rstrip())

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def heading(self, text: str) -> None:
        self.gap()
        self.prose(text, style="bold")
        self.gap()

    def prose(self, text: str, *, indent: int = 0, hang: int = 0, style: str = "") -> None:
        if text.strip():
            self.flow(Span(text, style), indent=indent, hang=hang)

    def flow(self, *cells: Cell, indent: int = 0, hang: int = 2) -> None:
        """Wrapped at spaces. A word is never broken, so that a name can be copied whole."""
        spans = [_span(cell) for cell in cells]
        text, room = "".join(span.text for span in spans), max(self.width - indent, _NARROWEST_TEXT)
        for number, (start, end) in enumerate(_breaks(text, room, hang)):
            self.line(*_between(spans, start, end), indent=indent + (hang if number else 0))

    def table(self, rows: Sequence[Sequence[Cell]], *, indent: int = 0, right: Collection[int] = ()) -> None:
        """One that is too wide comes in bands of columns, each beside the first or, failing that, under it."""
        spans = [[_span(cell) for cell in row] for row in rows]
        widths = [max(len(cell.text) for cell in column) for column in zip(*spans, strict=True)]
        if not widths:
            return

        def cells(row: list[Span], columns: Iterable[int]) -> Iterator[Cell]:
            for index in (index for index in columns if widths[index]):
                text, style = row[index]
                yield from (
                    Span(text.rjust(widths[index]) if index in right else text.ljust(widths[index]), style),
                    "  ",
                )

        beside = indent + widths[0] + 2 + max(widths[1:], default=0) <= self.width
        for number, band in enumerate(_bands(widths, self.width - indent - 2 - (widths[0] if beside else 0))):
            if number:
                self.gap()
            for row in spans:
                if beside:
                    self.line(*cells(row, (0, *band)), indent=indent)
                else:
                    self.flow(row[0], indent=indent)
                    self.flow(*cells(row, band), indent=indent + 2, hang=0)

    def some(self, items: Sequence[T], most: int, noun: str, indent: int = 2) -> Iterable[T]:
        """The first few, and after them a line for the rest."""
        cut = not self.everything and len(items) > most + 1
        yield from items[:most] if cut else items
        if cut:
            self.flow(Span(f"... and {len(items) - most:,} more {noun} (--all shows them)", "dim"), indent=indent)

    def text(self) -> str:
        return "\n".join(self._lines).strip("\n") + "\n"

    def _paint(self, cell: Cell) -> str:
        text, style = _span(cell)
        if not (self.colour and style and text.strip()):
            return text
        return f"\x1b[{';'.join(_CODES[name] for name in style.split())}m{text}\x1b[0m"


def _span(cell: Cell) -> Span:
    return Span(printable(cell)) if isinstance(cell, str) else Span(printable(cell.text), cell.style)


def _breaks(text: str, room: int, hang: int) -> Iterator[tuple[int, int]]:
    """Where each line of a wrapped text starts and ends."""
    start = end = 0
    for word in re.finditer("[^ ]+", text):
        if end and word.end() - start > room - (hang if start else 0):
            yield start, end
            start = word.start()
        end = word.end()
    if end:
        yield start, end


def _between(spans: list[Span], start: int, end: int) -> Iterator[Span]:
    for text, style in spans:
        yield Span(text[max(start, 0) : max(end, 0)], style)
        start, end = start - len(text), end - len(text)


def _bands(widths: list[int], room: int) -> list[list[int]]:
    """The columns after the first, in runs that each fit the room."""
    bands: list[list[int]] = [[]]
    for index in range(1, len(widths)):
        if bands[-1] and sum(widths[each] + 2 for each in bands[-1]) + widths[index] > room:
            bands.append([])
        bands[-1].append(index)
    return bands
