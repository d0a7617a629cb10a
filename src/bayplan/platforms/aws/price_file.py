"""The user's own prices: a CSV of instance type, optional capacity type and hourly price, as spreadsheets save it."""

import re
from itertools import islice
from typing import NamedTuple

from bayplan.inputs import File, table
from bayplan.kube.document import Document
from bayplan.kube.spelling import quoted
from bayplan.platforms.aws.prices import KIND, ON_DEMAND, SPOT

_FORM = "each row is an instance type, optionally a capacity type, and USD an hour, as in m5.large,spot,0.035"
_CAPACITIES = {"": "", "ondemand": ON_DEMAND, "spot": SPOT, "preemptible": SPOT, "reserved": "reserved"}
# What a column's title may hold, the most telling first.
_NAME_TITLES = ("instance.?type|machine.?type", "^type$|instance|machine|sku|size|pool|name")
_CAPACITY_TITLES = ("capacity|lifecycle|purchas|market",)
_PRICE_TITLES = (r"hour|(\b|_)hr?\b", r"^(?!.*(month|year|annual|da(y|ily)|(\b|_)(mo|yr)\b)).*(price|cost|rate|usd)")
_NAME = re.compile(r"[\w.-]+", re.ASCII)
_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?", re.ASCII | re.IGNORECASE)


class _Layout(NamedTuple):
    delimiter: str
    first_line: int
    header: list[str]  # empty if there is none
    name: int = 0
    capacity: int | None = None
    price: int = 0


def read_prices(file: File) -> Document:
    layout = _layout(file)
    found: dict[tuple[str, str], tuple[float, int]] = {}
    for line, cells in table.rows(file, layout.delimiter, layout.first_line):
        if table.is_comment(cells) or cells == layout.header:
            continue
        try:
            name, capacity, hourly = _row(layout, cells)
        except ValueError as error:
            raise file.error(str(error), line) from None
        earlier, where = found.setdefault((name, capacity), (hourly, line))
        if earlier != hourly:
            raise file.error(f"{name} has another price on line {where}", line)
    if not found:
        raise file.error(f"holds no prices; {_FORM}")
    prices = [[name, capacity, hourly] for (name, capacity), (hourly, _) in found.items()]
    return Document.of({"apiVersion": "bayplan/v1", "kind": KIND, "metadata": {"name": "own"}, "rows": prices})


def _layout(file: File) -> _Layout:
    """By the first line that is a header or a price. Those before it are a title."""
    layouts = []
    for delimiter in table.DELIMITERS:
        for line, cells in islice(table.rows(file, delimiter), table.MOST_TITLE_LINES):
            if _NAME.fullmatch(cells[0]) and any(re.fullmatch(r"[$\s-]*\d[\d.,]*", cell) for cell in cells[1:]):
                layouts.append(_Layout(delimiter, line, []))
                break
            name, price = _column(cells, _NAME_TITLES), _column(cells, _PRICE_TITLES)
            if name is not None and price is not None and name != price:
                layouts.append(_Layout(delimiter, line, cells, name, _column(cells, _CAPACITY_TITLES), price))
                break
            if name is not None and sum(map(bool, cells)) > 1 and not table.is_comment(cells):
                layouts.append(_Layout(delimiter, line, []))  # to be refused there, rather than read as hourly
                break
    return min(layouts, key=lambda each: each.first_line, default=_Layout(",", 1, []))


def _column(titles: list[str], patterns: tuple[str, ...]) -> int | None:
    """None too if two columns have an equal claim."""
    for pattern in patterns:
        if found := [index for index, title in enumerate(titles) if re.search(pattern, title, re.IGNORECASE)]:
            return found[0] if len(found) == 1 else None
    return None


def _row(layout: _Layout, cells: list[str]) -> tuple[str, str, float]:
    width = max(index for index, cell in enumerate(cells, 1) if cell)
    if not layout.header:
        layout = layout._replace(capacity=1 if width == 3 else None, price=width - 1)
    if not 2 <= width <= (len(layout.header) or 3):
        raise ValueError(f"has {'no price' if width < 2 else 'too many cells'}; {_FORM}")
    cells = cells + [""] * len(layout.header)
    name, capacity = cells[layout.name], "" if layout.capacity is None else cells[layout.capacity]
    hourly = _amount(cells[layout.price], layout.delimiter)
    if not _NAME.fullmatch(name):
        raise ValueError(f"{quoted(name)} is not an instance type; {_FORM}")
    if (known := _CAPACITIES.get(re.sub(r"[\W_]", "", capacity.lower()))) is None:
        raise ValueError(f"{quoted(capacity)} is not a capacity type; write on-demand, spot, reserved or nothing")
    return name.lower(), known, hourly


def _amount(cell: str, delimiter: str) -> float:
    text = re.sub(r"(?i)us\$|usd|[$\s]", "", cell)
    if delimiter != ";" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"{quoted(cell)} can be read in two ways; write it with a decimal point")
    if "," in text:  # of a comma and a point, the later is the decimal mark
        grouping = "," if text.rfind(".") > text.rfind(",") else "."
        text = text.replace(grouping, "").replace(",", ".")
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"{quoted(cell)} is not an hourly price; {_FORM}")
    return float(text)
