"""What the pods on each node hold, a column per resource."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayplan.cluster.nodes import Ints, resized

CHANGES = "changes"  # a column that grows whenever a pod joins or leaves a node


class Usage:
    def __init__(self, rows: int = 0) -> None:
        self.rows = rows
        self._columns: dict[str, Ints] = {}
        # The same memory, through a view that changes one cell several times faster than NumPy does.
        self._cells: dict[str, memoryview] = {}

    def copy(self, rows: int) -> "Usage":
        copy = Usage(rows)
        copy._columns = {name: resized(column, rows) for name, column in self._columns.items()}
        return copy

    def column(self, resource: str) -> Ints:
        if resource not in self._columns:
            self._columns[resource] = np.zeros(self.rows, np.int64)
        return self._columns[resource]

    def add(self, rows: Sequence[int], amounts: Mapping[str, int], sign: int = 1) -> None:
        """A pod joins or leaves each of these rows, which may repeat."""
        cells = self._cells
        if not (cells and cells.keys() >= amounts.keys()):
            cells |= {resource: self.column(resource).data for resource in (CHANGES, *amounts)}
        changes = cells[CHANGES]
        for row in rows:
            changes[row] += 1
        for resource, amount in amounts.items():
            column, change = cells[resource], sign * amount
            for row in rows:
                column[row] += change
