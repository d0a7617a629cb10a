"""The pods of each node as rows of a matrix, so that preemption can try hundreds of nodes at once."""

from collections.abc import Callable, Hashable

import numpy as np
from numpy.typing import NDArray

from bayplan.cluster.nodes import LARGEST_AMOUNT, Ints, resized
from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.usage import CHANGES

_EMPTY_SLOT_PRIORITY = 2**31  # above every pod's, so that nothing tries to evict it


class Occupancy:
    """A node's row lists its pods, most important first. It is filled when needed and kept until the node changes."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.classes: list[PodClass] = []  # numbered from 1; 0 is an empty slot
        self._numbers: dict[PodClass, int] = {}
        self._tables: dict[Hashable, Ints] = {}
        self._filled_at: Ints = np.zeros(0, np.int64)
        self._class = self._priority = np.zeros((0, 0), np.int64)
        self._started = np.zeros((0, 0))

    def pods(self, row: int) -> list[Pod]:
        return sorted(self._cluster.pods.on(row), key=lambda pod: (-pod.cls.priority, pod.started, pod.id))

    def refresh(self, rows: Ints) -> int:
        """Bring these rows up to date, and say how many slots the fullest of them needs."""
        width = int(self._cluster.requested("pods")[rows].max(initial=1))
        self._make_room(len(self._cluster.nodes), width)
        changes = self._cluster.requested(CHANGES)
        for row in rows[self._filled_at[rows] != changes[rows]].tolist():
            pods = self.pods(row)
            empty = self._class.shape[1] - len(pods)
            self._class[row] = [self._number(pod.cls) for pod in pods] + [0] * empty
            self._priority[row] = [pod.cls.priority for pod in pods] + [_EMPTY_SLOT_PRIORITY] * empty
            self._started[row, : len(pods)] = [pod.started for pod in pods]
            self._filled_at[row] = changes[row]
        return width

    def block(self, rows: Ints, width: int) -> tuple[Ints, Ints, NDArray[np.float64]]:
        """Class numbers, priorities and start times."""
        return self._class[rows, :width], self._priority[rows, :width], self._started[rows, :width]

    def by_class(self, key: Hashable, value: Callable[[PodClass], int]) -> Ints:
        """A value for each class number."""
        table = self._tables.get(key, np.zeros(1, np.int64))
        if len(table) <= len(self.classes):
            more = [min(value(cls), LARGEST_AMOUNT) for cls in self.classes[len(table) - 1 :]]
            table = self._tables[key] = np.append(table, more)
        return table

    def _number(self, cls: PodClass) -> int:
        if cls not in self._numbers:
            self.classes.append(cls)
            self._numbers[cls] = len(self.classes)
        return self._numbers[cls]

    def _make_room(self, rows: int, width: int) -> None:
        have = self._class.shape
        if rows > have[0] or width > have[1]:
            padding = ((0, rows - have[0]), (0, max(width - have[1], 0)))
            self._class = np.pad(self._class, padding)
            self._priority = np.pad(self._priority, padding, constant_values=_EMPTY_SLOT_PRIORITY)
            self._started = np.pad(self._started, padding)
            self._filled_at = resized(self._filled_at, rows)
