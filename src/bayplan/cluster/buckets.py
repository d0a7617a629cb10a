"""Containers that fork without copying their contents."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Generic, Self, TypeVar

from bayplan.kube.selectors import Selector

K = TypeVar("K", bound=Hashable)
Id = TypeVar("Id", bound=Hashable)
V = TypeVar("V")


class Layered(Mapping[K, V]):
    """A dict that only grows. Forks share what it held, so any number of them cost as much as the first."""

    __slots__ = ("_own", "_shared", "_size")

    def __init__(self) -> None:
        self._shared: dict[K, V] = {}  # never changed
        self._own: dict[K, V] = {}
        self._size = 0

    def __getitem__(self, key: K) -> V:
        return self._own[key] if key in self._own else self._shared[key]

    def __setitem__(self, key: K, value: V) -> None:
        self._size += key not in self._own and key not in self._shared
        self._own[key] = value

    def __contains__(self, key: object) -> bool:
        return key in self._own or key in self._shared

    def __iter__(self) -> Iterator[K]:
        return iter(self._shared | self._own if self._own else self._shared)

    def __len__(self) -> int:
        return self._size

    def fork(self) -> Self:
        if self._own:
            self._shared, self._own = self._shared | self._own, {}
        fork = type(self)()
        fork._shared, fork._size = self._shared, self._size
        return fork


class Buckets(Layered[K, dict[Id, V]]):
    """A dict of dicts, changed only through `edit`. Forks share each inner dict until one of them edits it."""

    __slots__ = ()

    def __getitem__(self, key: K) -> Mapping[Id, V]:  # type: ignore[override]
        """Read-only, since forks may share it."""
        bucket = self._own.get(key)
        return (self._shared.get(key) or {}) if bucket is None else bucket

    def edit(self, key: K) -> dict[Id, V]:
        bucket = self._own.get(key)
        if bucket is None:
            bucket = self[key] = dict(self._shared.get(key, ()))
        return bucket

    def put_each(self, keys: Iterable[K], entries: Mapping[Id, V]) -> None:
        """File each entry under the next key."""
        own = self._own
        for key, (item, value) in zip(keys, entries.items(), strict=True):
            (own.get(key) or self.edit(key))[item] = value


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
        if not self._filed:
            return
        for label in (None, *labels.items()):
            for item, selector in self._filed[label].items():
                if selector.matches(labels):
                    yield item

    def fork(self) -> "SelectorIndex[Id]":
        fork: SelectorIndex[Id] = SelectorIndex()
        fork._filed = self._filed.fork()
        return fork
