"""Containers that fork without copying their contents."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Generic, Self, TypeVar

from bayplan.kube.selectors import Selector

K = TypeVar("K", bound=Hashable)
Id = TypeVar("Id", bound=Hashable)
V = TypeVar("V")


class Buckets(dict[K, Mapping[Id, V]]):
    """A dict of dicts, changed only through `edit`. Forks share each inner dict until one of them edits it."""

    __slots__ = ("_own",)

    def __init__(self) -> None:
        self._own: dict[K, dict[Id, V]] = {}

    def __missing__(self, key: K) -> Mapping[Id, V]:
        return {}

    def edit(self, key: K) -> dict[Id, V]:
        bucket = self._own.get(key)
        if bucket is None:
            bucket = self._own[key] = self[key] = dict(self.get(key, ()))
        return bucket

    def fork(self) -> Self:
        fork = type(self)()
        fork.update(self)
        self._own = {}
        return fork


class Counts(Buckets[K, int, int]):
    """For each key, a sparse count by node row."""

    __slots__ = ()

    def add(self, key: K, row: int, amount: int) -> int:
        counts = self.edit(key)
        total = counts[row] = counts.get(row, 0) + amount
        if not total:
            del counts[row]
        return total

    def add_each(self, key: K, rows: list[int]) -> None:
        counts = self.edit(key)
        for row in rows:
            counts[row] = counts.get(row, 0) + 1


class SelectorIndex(Generic[Id]):
    """Finds the selectors that match a set of labels without trying them all."""

    __slots__ = ("_filed",)

    def __init__(self) -> None:
        self._filed: Buckets[tuple[str, str] | None, Id, Selector] = Buckets()

    def add(self, item: Id, selector: Selector) -> None:
        # File it under one label that it insists on: the least crowded, as many share such labels as `part-of`.
        options = [[(r.key, value) for value in r.values] for r in selector.requirements if r.operator == "In"]
        if not options:
            self._filed.edit(None)[item] = selector
            return
        for label in min(options, key=lambda labels: sum(len(self._filed[label]) for label in labels)):
            self._filed.edit(label)[item] = selector

    def matching(self, labels: Mapping[str, str]) -> Iterator[Id]:
        for label in (None, *labels.items()):
            for item, selector in self._filed[label].items():
                if selector.matches(labels):
                    yield item

    def fork(self) -> "SelectorIndex[Id]":
        fork: SelectorIndex[Id] = SelectorIndex()
        fork._filed = self._filed.fork()
        return fork
