"""The nodes, as NumPy columns."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from bayplan.kube.node import LEGACY_REGION, LEGACY_ZONE, REGION, ZONE, Node
from bayplan.kube.quantity import to_units
from bayplan.kube.selectors import NodeSelector, NodeSelectorTerm, Requirement, Selector, parse_selector

Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]
T = TypeVar("T")
H = TypeVar("H", bound=Hashable)

# Scores multiply amounts by 100 in 64 bits. No real node comes near this.
LARGEST_AMOUNT = 2**55
_FEW = 20  # a loop over so many cells is quicker than setting NumPy to work


class Column(Generic[H]):
    """One attribute of every node, coded as small integers. Code 0 means that a node lacks it."""

    def __init__(self, read: Callable[[Node], H | None]) -> None:
        self.read = read
        self.codes: Ints = np.zeros(0, np.int64)
        self.code_of: dict[H | None, int] = {None: 0}

    def updated(self, changed: Mapping[int, Node], size: int) -> "Column[H]":
        values = [self.read(node) for node in changed.values()]
        if size == len(self.codes) and list(map(self.code_of.get, values)) == list(map(self.codes.item, changed)):
            return self  # as for most columns, when a node is tainted or cordoned
        column = Column(self.read)
        code_of = column.code_of = dict(self.code_of)
        column.codes = resized(self.codes, size)
        column.codes[list(changed)] = [code_of.setdefault(value, len(code_of)) for value in values]
        return column

    @cached_property
    def values(self) -> list[H | None]:
        return list(self.code_of)

    @cached_property
    def present(self) -> Mask:
        return self.codes > 0

    @cached_property
    def everywhere(self) -> bool:
        return bool(self.present.all())

    def map(self, function: Callable[[H], int], absent: int = 0) -> Ints:
        """A number for each node, working it out once for each distinct value."""
        return np.array([absent if v is None else function(v) for v in self.code_of], np.int64)[self.codes]

    def sum_by_value(self, counts: Mapping[int, int], within: Mask | None = None) -> Ints:
        """Add up counts by row into counts by code."""
        totals = np.zeros(len(self.code_of), np.int64)
        if len(counts) < _FEW:
            cells = totals.data
            for row, amount in counts.items():
                if within is None or within.item(row):
                    cells[self.codes.item(row)] += amount
        else:
            rows = np.fromiter(counts, np.int64, len(counts))
            amounts = np.fromiter(counts.values(), np.int64, len(counts))
            np.add.at(totals, self.codes[rows], amounts if within is None else amounts * within[rows])
        return totals


class NodeTable:
    """Immutable, so that forks share it along with all that was worked out from it.

    A node keeps its row for life, and a removed node's row is never reused.
    """

    def __init__(self) -> None:
        self.by_row: list[Node] = []
        self.name_by_row: list[str] = []
        self.rows: dict[str, int] = {}
        self.present: Mask = np.zeros(0, np.bool_)
        self._columns: dict[Hashable, Column[Any]] = {}
        self._allocatable: dict[str, Ints] = {}
        self._cache: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        """The length of every column: the rows of removed nodes count too."""
        return len(self.by_row)

    def __getitem__(self, row: int) -> Node:
        return self.by_row[row]

    def all(self) -> list[Node]:
        return [self.by_row[row] for row in self.rows.values()]

    def get(self, name: str) -> Node | None:
        return self.by_row[self.rows[name]] if name in self.rows else None

    def names(self, mask: Mask) -> list[str]:
        return [self.name_by_row[row] for row in np.flatnonzero(mask & self.present).tolist()]

    def changed(self, put: Iterable[Node] = (), remove: Iterable[str] = ()) -> "NodeTable":
        table = NodeTable()
        table.by_row, table.rows = list(self.by_row), dict(self.rows)
        changed = {}
        for node in put:
            row = table.rows.setdefault(node.name, len(table.by_row))
            table.by_row[row : row + 1] = [node]
            changed[row] = node
        added = [node.name for node in table.by_row[len(self) :]]
        table.name_by_row = self.name_by_row + added if added else self.name_by_row
        table.present = resized(self.present, len(table))
        table.present[list(changed)] = True
        table.present[[table.rows.pop(name) for name in remove]] = False
        table._columns = {key: column.updated(changed, len(table)) for key, column in self._columns.items()}
        table._inherit(self, changed)
        return table

    def _inherit(self, older: "NodeTable", changed: Mapping[int, Node]) -> None:
        """Keep what is dear to work out, where the change cannot have altered it."""
        if "images" in vars(older) and _same_images(older, changed):
            self.images = older.images
        same = {key for key, column in older._columns.items() if self._columns[key] is column}
        self._allocatable = {name: each for name, each in older._allocatable.items() if ("allocatable", name) in same}
        if "zone" in same and "two_laps" in vars(older) and np.array_equal(self.present, older.present):
            self.order, self.two_laps = older.order, older.two_laps

    def cached(self, key: Hashable, build: Callable[[], T]) -> T:
        """Remember something that depends on the nodes alone. Callers must not change it."""
        try:
            found: T = self._cache[key]  # some keys are slow to hash, so only once
        except KeyError:
            found = self._cache[key] = build()
        return found

    def column(self, key: Hashable, read: Callable[[Node], H | None]) -> Column[H]:
        if key not in self._columns:
            self._columns[key] = Column(read).updated(dict(enumerate(self.by_row)), len(self))
        return self._columns[key]

    def those(self, test: Callable[[Node], bool]) -> list[Node]:
        """The nodes that pass a test. Given the same function again, it is put only to nodes that have changed."""
        passing = self.column(test, lambda node: test(node) or None).present & self.present
        return [self.by_row[row] for row in np.flatnonzero(passing).tolist()]

    def label(self, key: str) -> Column[str]:
        return self.column(("label", key), lambda node: node.metadata.labels.get(key))

    @property
    def zones(self) -> Column[str]:
        return self.column("zone name", lambda node: node.zone or None)

    def allocatable(self, resource: str) -> Ints:
        if resource not in self._allocatable:
            column = self.column(("allocatable", resource), lambda node: node.allocatable.get(resource))
            self._allocatable[resource] = column.map(lambda milli: min(to_units(resource, milli), LARGEST_AMOUNT))
        return self._allocatable[resource]

    @cached_property
    def order(self) -> Ints:
        """The rows in the order that kube-scheduler visits them: one from each zone in turn."""
        rows = np.flatnonzero(self.present)
        zones = self.column("zone", _zone).codes[rows]
        by_zone = np.argsort(zones, kind="stable")
        turn = np.arange(len(rows)) - np.searchsorted(zones[by_zone], zones[by_zone])
        return rows[by_zone[np.argsort(turn, kind="stable")]]

    @cached_property
    def two_laps(self) -> Ints:
        """`order` twice, so that a search from any turn is one slice."""
        return np.tile(self.order, 2)

    @cached_property
    def images(self) -> dict[str, tuple[int, Ints]]:
        """Each image name's size, and the rows that hold it, removed nodes' included."""
        found: dict[str, tuple[int, list[int]]] = {}
        for row, node in enumerate(self.by_row):
            for image in node.status.images:
                for name in image.names:
                    found.setdefault(name, (image.size_bytes, []))[1].append(row)
        return {name: (size, np.array(sorted(set(rows)))) for name, (size, rows) in found.items()}

    def only(self, names: Iterable[str]) -> Mask:
        mask = np.zeros(len(self), np.bool_)
        if rows := [self.rows[name] for name in names if name in self.rows]:
            mask[rows] = True
        return mask

    def matching(self, selector: Selector) -> Mask:
        def build() -> Mask:
            mask = self.present
            for requirement in selector.requirements:
                mask = mask & self._meeting(requirement)
            return mask

        return self.cached(selector, build)

    def matching_term(self, term: NodeSelectorTerm) -> Mask:
        if not (term.match_expressions or term.match_fields):
            return self.only(())
        mask = self.matching(Selector(term.match_expressions))
        for field in term.match_fields:
            named = self.only(field.values)
            mask = mask & (named if field.operator == "In" else ~named)
        return mask

    def matching_any(self, selector: NodeSelector | None) -> Mask:
        if selector is None:
            return self.present
        mask = self.only(())
        for term in selector.node_selector_terms:
            mask |= self.matching_term(term)
        return mask

    def select(self, text: str) -> list[str]:
        """The nodes that a user means by a name or a label selector. Raises ValueError for bad syntax."""
        name = text.removeprefix("node/")
        return [name] if name in self.rows else self.names(self.matching(parse_selector(text)))

    def _meeting(self, requirement: Requirement) -> Mask:
        column = self.label(requirement.key)
        if requirement.operator == "In":  # spares a pass over thousands of host names
            accepted = np.zeros(len(column.code_of), np.bool_)
            accepted[[column.code_of[value] for value in requirement.values if value in column.code_of]] = True
            return accepted[column.codes]
        return column.map(requirement.accepts, absent=requirement.accepts(None)) > 0


def dense(counts: Mapping[int, int], size: int) -> Ints:
    """Counts by row, as a column."""
    column = np.zeros(size, np.int64)
    cells = column.data  # quicker than NumPy, one cell at a time
    for row, amount in counts.items():
        cells[row] = amount
    return column


def resized(array: NDArray[Any], size: int) -> NDArray[Any]:
    """A copy, padded with zeroes."""
    copy = np.zeros(size, array.dtype)
    copy[: len(array)] = array
    return copy


def _zone(node: Node) -> tuple[str, str]:
    labels = node.labels
    return labels.get(LEGACY_REGION, labels.get(REGION, "")), labels.get(LEGACY_ZONE, labels.get(ZONE, ""))


def _same_images(table: NodeTable, changed: Mapping[int, Node]) -> bool:
    before = (table[row].status.images if row < len(table) else () for row in changed)
    return all(images == node.status.images for images, node in zip(before, changed.values(), strict=True))
