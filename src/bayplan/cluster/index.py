"""The pods of a cluster, by owner, node and label, with per-node counts that are updated and never recounted."""

import copy
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from bayplan.cluster.buckets import Buckets, Counts, Layered, SelectorIndex
from bayplan.cluster.pods import HostPort, Pod, PodClass, Term
from bayplan.kube.selectors import Selector


class Query(NamedTuple):
    """A set of pods to count. `namespaces` of None means all."""

    namespaces: frozenset[str] | None
    selector: Selector
    with_terminating: bool = True

    def matches(self, cls: PodClass) -> bool:
        return (self.namespaces is None or cls.namespace in self.namespaces) and self.selector.matches(cls.labels)


class _Marks(NamedTuple):
    """The counts that pods of one class belong in."""

    always: tuple[int, ...]
    until_terminating: tuple[int, ...]


class PodIndex:
    def __init__(self) -> None:
        self.unbound: dict[int, Pod] = {}
        self.namespaces: dict[str, None] = {}
        self._by_owner: Buckets[str, int, Pod] = Buckets()
        self._by_row: Buckets[int, int, Pod] = Buckets()
        self._by_label: Buckets[tuple[str, str], PodClass, None] = Buckets()
        self._marks: Layered[PodClass, _Marks] = Layered()
        self._counts: Counts[int] = Counts()
        self._queries: SelectorIndex[Query] = SelectorIndex()
        self._terms: SelectorIndex[Term] = SelectorIndex()
        self._addresses: Buckets[tuple[int, str], HostPort, None] = Buckets()
        # Numbers stand in for queries, terms and ports, which are slow to hash.
        self._numbers: Layered[Hashable, int] = Layered()

    def fork(self) -> "PodIndex":
        fork = copy.copy(self)
        for name, value in vars(self).items():
            setattr(fork, name, dict(value) if isinstance(value, dict) else value.fork())
        return fork

    def __iter__(self) -> Iterator[Pod]:
        for pods in self._by_owner.values():
            yield from pods.values()

    def of(self, owner: str) -> Collection[Pod]:
        return self._by_owner[owner].values()

    def on(self, row: int) -> Collection[Pod]:
        return self._by_row[row].values()

    def current(self, pod: Pod) -> Pod | None:
        """The same pod as it is now."""
        return self._by_owner[pod.cls.owner].get(pod.id)

    def still_there(self, pods: Iterable[Pod]) -> Iterator[Pod]:
        """Those that have not gone, each as it is when its turn comes."""
        return filter(None, map(self.current, pods))

    def select(self, query: Query) -> list[Pod]:
        return self._of_classes(self._classes(query))

    def counts(self, query: Query) -> Mapping[int, int]:
        """Matching pods by node row. From the first call on, every change keeps it current."""
        number = self._numbers.get(query)
        if number is None:
            number = self._numbers[query] = len(self._numbers)
            self._queries.add(query, query.selector)
            classes = self._classes(query)
            for cls in classes:
                self._marks[cls] = _with_mark(self._marks[cls], number, query)
            for pod in self._of_classes(classes):
                if pod.row >= 0 and (query.with_terminating or not pod.terminating):
                    self._counts.add(number, pod.row, 1)
        return self._counts[number]

    def terms_selecting(self, labels: Mapping[str, str]) -> Iterator[tuple[Term, Mapping[int, int]]]:
        """The terms of placed pods whose selectors match these labels, with their carriers by row."""
        for term in self._terms.matching(labels):
            if counts := self._counts[self._numbers[term]]:
                yield term, counts

    def port_holders(self, port: int, protocol: str) -> Iterator[tuple[HostPort, Mapping[int, int]]]:
        for held in self._addresses[port, protocol]:
            yield held, self._counts[self._numbers[held]]

    def swap(self, old: Pod | None, new: Pod | None) -> None:
        """Add, update or remove a pod."""
        if new is not None:
            if new.cls not in self._marks:
                self._register(new.cls)
            self._by_owner.edit(new.cls.owner)[new.id] = new
            if new.row >= 0:
                self._by_row.edit(new.row)[new.id] = new
            if not new.node:
                self.unbound[new.id] = new
        if old is not None:
            if new is not None and old.row == new.row >= 0 and old.node and _counted_alike(old, new):
                return
            self._forget(old, new)
        if new is not None and new.row >= 0:
            self._count(new, 1)

    def swap_alike(self, olds: Sequence[Pod | None], news: Sequence[Pod]) -> None:
        """`swap` for the pods of `Cluster.swap_alike`. The first pair shows what happens to all."""
        old, new = olds[0], news[0]
        if new.cls not in self._marks:
            self._register(new.cls)
        by_id = {pod.id: pod for pod in news}
        self._by_owner.edit(new.cls.owner).update(by_id)
        if not new.node:
            self.unbound |= by_id
            return
        rows = [pod.row for pod in news]
        self._by_row.put_each(rows, by_id)
        if old is not None and not old.node:
            for number in by_id:
                del self.unbound[number]
            always, until_terminating = self._marks[new.cls]
            for number in always + until_terminating:
                self._counts.add_each(number, rows)

    def _forget(self, old: Pod, new: Pod | None) -> None:
        if new is None:
            del self._by_owner.edit(old.cls.owner)[old.id]
        if not old.node and (new is None or new.node):
            del self.unbound[old.id]
        if old.row >= 0:
            self._count(old, -1)
            if new is None or new.row != old.row:
                del self._by_row.edit(old.row)[old.id]

    def _count(self, pod: Pod, amount: int) -> None:
        always, until_terminating = self._marks[pod.cls]
        for number in always if pod.terminating else always + until_terminating:
            self._counts.add(number, pod.row, amount)

    def _register(self, cls: PodClass) -> None:
        self.namespaces[cls.namespace] = None
        for label in cls.labels.items():
            self._by_label.edit(label)[cls] = None
        for term in cls.terms:
            if term not in self._numbers:
                self._numbers[term] = len(self._numbers)
                self._terms.add(term, term.selector)
        for port in cls.host_ports:
            if port not in self._numbers:
                self._numbers[port] = len(self._numbers)
            self._addresses.edit((port.port, port.protocol))[port] = None
        marks = _Marks(tuple(self._numbers[mark] for mark in cls.terms + cls.host_ports), ())
        for query in self._queries.matching(cls.labels):
            if query.namespaces is None or cls.namespace in query.namespaces:
                marks = _with_mark(marks, self._numbers[query], query)
        self._marks[cls] = marks

    def _classes(self, query: Query) -> list[PodClass]:
        options: list[list[Mapping[PodClass, object]]] = [[self._marks]]
        for r in query.selector.requirements:
            if r.operator == "In":
                options.append([self._by_label[r.key, value] for value in dict.fromkeys(r.values)])
        fewest = min(options, key=lambda buckets: sum(map(len, buckets)))
        return [cls for bucket in fewest for cls in bucket if query.matches(cls)]

    def _of_classes(self, classes: list[PodClass]) -> list[Pod]:
        wanted = set(classes)
        owners = dict.fromkeys(cls.owner for cls in classes)
        return [pod for owner in owners for pod in self.of(owner) if pod.cls in wanted]


def _counted_alike(old: Pod, new: Pod) -> bool:
    return old.cls is new.cls and old.terminating == new.terminating


def _with_mark(marks: _Marks, number: int, query: Query) -> _Marks:
    if query.with_terminating:
        return _Marks((*marks.always, number), marks.until_terminating)
    return _Marks(marks.always, (*marks.until_terminating, number))
