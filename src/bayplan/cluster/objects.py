"""The cluster's objects other than pods and nodes, by kind."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, cast

from bayplan.cluster.buckets import Buckets
from bayplan.kube.document import Document

T = TypeVar("T")


class Objects:
    def __init__(self) -> None:
        self._by_kind: Buckets[str, str, Document] = Buckets()
        self._derived: dict[str, dict[object, Any]] = {}

    def fork(self) -> "Objects":
        fork = Objects()
        fork._by_kind = self._by_kind.fork()
        # Shared until a kind changes, when the side that changed it lets go.
        fork._derived = dict(self._derived)
        return fork

    def kinds(self) -> list[str]:
        return [kind for kind, documents in self._by_kind.items() if documents]

    def all(self, kind: str) -> Iterable[Document]:
        return self._by_kind[kind].values()

    def has(self, kind: str) -> bool:
        return bool(self._by_kind[kind])

    def get(self, kind: str, ref: str) -> Document | None:
        return self._by_kind[kind].get(ref)

    def __iter__(self) -> Iterator[Document]:
        for kind in self.kinds():
            yield from self.all(kind)

    def put(self, document: Document) -> None:
        self._by_kind.edit(document.kind)[document.ref] = document
        self._derived.pop(document.kind, None)

    def remove(self, document: Document) -> None:
        self._by_kind.edit(document.kind).pop(document.ref, None)
        self._derived.pop(document.kind, None)

    def derived(self, kind: str, build: Callable[[Iterable[Document]], T]) -> T:
        """Something worked out from all objects of one kind, kept until one of them changes."""
        cache = self._derived.setdefault(kind, {})
        if build not in cache:
            cache[build] = build(self.all(kind))
        return cast(T, cache[build])
