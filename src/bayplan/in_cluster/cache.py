"""A local copy of one kind of object, kept current by list and watch."""

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

import msgspec

from bayplan.in_cluster import logs, metrics
from bayplan.in_cluster.records import Record
from bayplan.in_cluster.work_queue import Key
from bayplan.kube.document import InputError
from bayplan.kube.meta import Model
from bayplan.live.client import Client, Query, Resource, pause
from bayplan.live.errors import ApiError

_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1"
_LONGEST_PAUSE = 5.0  # an API server that is back should be noticed soon
_ABSENT_PAUSE = 10.0

T = TypeVar("T", bound=Record)


class _Identity(Model, frozen=True):
    namespace: str = ""
    name: str = ""
    resource_version: str = ""


class _Header(Model, frozen=True):
    metadata: _Identity


class Store(Generic[T]):
    """Objects by key and by index. Listeners hear of each change as (before, after), and must be quick."""

    def __init__(self) -> None:
        self.listeners: list[Callable[[T | None, T | None], None]] = []
        self._lock = threading.RLock()
        self._objects: dict[Key, T] = {}
        self._indexes: dict[Callable[[T], Hashable], dict[Hashable, dict[Key, None]]] = {}

    def __len__(self) -> int:
        return len(self._objects)

    def get(self, key: Key) -> T | None:
        return self._objects.get(key)

    def all(self) -> list[T]:
        with self._lock:
            return list(self._objects.values())

    def where(self, attribute: Callable[[T], Hashable], value: Hashable) -> list[T]:
        with self._lock:
            return [self._objects[key] for key in self._index(attribute).get(value, ())]

    def count(self, attribute: Callable[[T], Hashable], value: Hashable) -> int:
        with self._lock:
            return len(self._index(attribute).get(value, ()))

    def put(self, key: Key, new: T | None) -> None:
        """Listeners run outside the lock, so that they may read other stores."""
        with self._lock:
            old = self._swap(key, new)
        if old != new:
            for listener in self.listeners:
                listener(old, new)

    def advance(self, new: T, *, may_add: bool = False) -> None:
        """Take an object unless a later version is held: our own writes come back before the watch shows them."""
        with self._lock:
            old = self._objects.get(new.key)
            if not (_is_later(new.version, old.version) if old and old.uid == new.uid else may_add):
                return
            self._swap(new.key, new)
        for listener in self.listeners:
            listener(old, new)

    def _index(self, attribute: Callable[[T], Hashable]) -> dict[Hashable, dict[Key, None]]:
        """Built on first use. Objects for which the attribute is None are left out."""
        if attribute not in self._indexes:
            self._indexes[attribute] = {}
            for each in self._objects.values():
                self._reindex(attribute, None, each)
        return self._indexes[attribute]

    def _swap(self, key: Key, new: T | None) -> T | None:
        old = self._objects.get(key)
        if new is None:
            self._objects.pop(key, None)
        else:
            self._objects[key] = new
        for attribute in self._indexes:
            self._reindex(attribute, old, new)
        return old

    def _reindex(self, attribute: Callable[[T], Hashable], old: T | None, new: T | None) -> None:
        index = self._indexes[attribute]
        if old is not None and (value := attribute(old)) is not None:
            del index[value][old.key]
            if not index[value]:
                del index[value]
        if new is not None and (value := attribute(new)) is not None:
            index.setdefault(value, {})[new.key] = None


class Cache(Store[T]):
    """`read` keeps only what is needed of each object, which is what holds memory down."""

    def __init__(
        self,
        resource: Resource,
        read: Callable[[bytes | msgspec.Raw], T],
        namespaces: Sequence[str] = (),
        query: Query | None = None,
        *,
        name: str = "",
        metadata_only: bool = False,
        optional: bool = False,  # a custom resource, which counts as empty where it is not installed
    ) -> None:
        super().__init__()
        self.resource, self.read, self.scopes = resource, read, tuple(namespaces) or ("",)
        self.name = name or resource.plural
        self._query, self._metadata_only, self._optional = query, metadata_only, optional
        self.installed = False  # whether the server knows the kind
        self.last_error = ""
        self._listed: set[str] = set()
        self._current_since: dict[str, float | None] = dict.fromkeys(self.scopes)
        metrics.CACHE_OBJECTS.labels(self.name).set_function(self.__len__)
        metrics.CACHE_CURRENT.labels(self.name).set_function(lambda: self.current_since is not None)

    @property
    def listed(self) -> bool:
        return len(self._listed) == len(self.scopes)

    @property
    def current_since(self) -> float | None:
        """Since when, by `time.monotonic`, it has followed the server without a break. None during one."""
        times = [since for since in self._current_since.values() if since is not None]
        return max(times) if len(times) == len(self.scopes) else None

    def follow(self, client: Client, scope: str, stop: threading.Event) -> None:
        """Runs until `stop`, in a thread of its own for each scope."""
        version, failures = "", 0
        while not stop.is_set():
            started, wait = time.monotonic(), 0.0
            try:
                version = version or self._list(client, scope)
                version = self._watch(client, scope, version)
            except InputError as error:
                # A restarted server may have lost the version, and only a list proves that we are current again.
                version, wait = "", self._interrupted(scope, error)
            except Exception:
                version, self._current_since[scope] = "", None
                logs.fault("cache failed", resource=self.name)
            failures = 0 if time.monotonic() - started > _LONGEST_PAUSE else failures + 1
            stop.wait(max(wait, min(pause(failures), _LONGEST_PAUSE)) if failures else wait)

    def _interrupted(self, scope: str, error: InputError) -> float:
        """Returns the least time to wait."""
        status = error.status if isinstance(error, ApiError) else 0
        if status == 404 and self._optional:
            self._replace(scope, [], installed=False)
            return _ABSENT_PAUSE
        message = "cannot list; will retry" if self._current_since[scope] is None else "watch broke; listing again"
        self._current_since[scope], self.last_error = None, str(error)
        (logs.info if status == 410 else logs.warning)(message, resource=self.name, error=error)
        return error.retry_after if isinstance(error, ApiError) else 0

    def _list(self, client: Client, scope: str) -> str:
        listing = client.list(self.resource.path(scope), self._read_or_skip, self._query, self._accept("List"))
        self._replace(scope, [each for each in listing.items if each is not None])
        metrics.LISTS.labels(self.name).inc()
        return listing.resource_version

    def _replace(self, scope: str, objects: list[T], *, installed: bool = True) -> None:
        self.installed = installed
        found = {each.key: each for each in objects}
        for each in self.all():
            if scope in ("", each.key[0]) and each.key not in found:
                self.put(each.key, None)
        for key, each in found.items():
            self.put(key, each)
        self._listed.add(scope)
        self._current_since[scope] = self._current_since[scope] or time.monotonic()

    def _watch(self, client: Client, scope: str, version: str) -> str:
        for change in client.watch(self.resource.path(scope), version, self._query, self._accept("")):
            if change.type in ("ADDED", "MODIFIED") and (new := self._read_or_skip(change.object)):
                self.advance(new, may_add=True)
                version = new.version
                continue
            identity = msgspec.json.decode(change.object, type=_Header).metadata
            version = identity.resource_version
            if change.type != "BOOKMARK":
                self.put((identity.namespace, identity.name), None)
        return version

    def _read_or_skip(self, raw: msgspec.Raw) -> T | None:
        """One object that a newer Kubernetes wrote must not blind us to the rest."""
        try:
            return self.read(raw)
        except (ValueError, InputError) as error:
            name = msgspec.json.decode(raw, type=_Header).metadata.name
            logs.warning("object skipped", resource=self.name, name=name, error=error)
            return None

    def _accept(self, suffix: str) -> dict[str, str]:
        return {"Accept": _METADATA.format(suffix)} if self._metadata_only else {}


def _is_later(version: str, than: str) -> bool:
    return int(version) > int(than) if version.isdecimal() and than.isdecimal() else version != than
