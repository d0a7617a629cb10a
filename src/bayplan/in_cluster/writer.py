"""The one way out for changes and Events. It holds the dry run, the rate limit and the check of leadership."""

import hashlib
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

from bayplan.in_cluster import logs, metrics
from bayplan.in_cluster.work_queue import Key
from bayplan.kube.document import InputError
from bayplan.kube.meta import Json
from bayplan.live.client import Client, Resource
from bayplan.live.errors import ApiError

MANAGER = "bayplan"
_EVENTS = Resource("v1", "events")
_REPEAT_SECONDS = 1800  # the server drops an Event after an hour, so a lasting problem is told again


class NotLeadingError(Exception):
    """The Lease was lost after the work began."""


class Subject(NamedTuple):
    """What an Event is about."""

    api_version: str
    kind: str
    key: Key
    uid: str = ""


class RateLimit:
    """A token bucket that holds one second's worth."""

    def __init__(self, per_second: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._interval, self._clock = 1 / per_second, clock
        self._lock = threading.Lock()
        self._next = float("-inf")

    def delay(self) -> float:
        """Takes a turn, and returns how long to wait for it."""
        with self._lock:
            now = self._clock()
            self._next = max(self._next, now - max(1, self._interval)) + self._interval
            return max(0, self._next - now)


class Writer:
    def __init__(self, client: Client, may_write: Callable[[], bool], qps: float, *, dry_run: bool) -> None:
        self._client, self._may_write, self._limit, self._dry_run = client, may_write, RateLimit(qps), dry_run
        self._lock = threading.Lock()
        self._told: dict[tuple[Subject, str], float] = {}  # oldest first

    def patch(self, resource: Resource, key: Key, patch: Json | list[Json], subresource: str = "") -> bytes | None:
        """Returns the new object; None in a dry run."""
        path, name = resource.path(*key, subresource), f"{resource.plural}/{subresource}".rstrip("/")
        if self._dry_run:
            metrics.WRITES.labels(name, "dry-run").inc()
            logs.info("would patch", path=path, patch=patch)
            return None
        answer = self._send(name, "PATCH", path, patch, {"Content-Type": _media_type(patch)})
        logs.debug("patched", path=path, patch=patch)
        return answer

    def event(self, subject: Subject, reason: str, message: str, *, warning: bool = True, topic: str = "") -> None:
        """Says a warning once in a while, however often it is asked. `topic` stands in for a message that varies."""
        memory = (subject, f"{reason} {topic or message}")
        if warning and not self._is_news(memory):
            return
        namespace, name = subject.key
        metrics.EVENTS.labels(reason).inc()
        where = "/".join(filter(None, (subject.kind.lower(), namespace, name)))
        (logs.warning if warning else logs.info)(message, reason=reason, object=where)
        if self._dry_run:
            return
        try:
            self._send(
                "events", "POST", _EVENTS.path(namespace or "default"), _event(subject, reason, message, warning)
            )
        except (InputError, NotLeadingError) as error:  # must not hold back the work; the next look says it again
            with self._lock:
                self._told.pop(memory, None)
            logs.warning("an Event was not recorded", error=error)

    def _is_news(self, memory: tuple[Subject, str]) -> bool:
        with self._lock:
            now = time.monotonic()
            while self._told and self._told[oldest := next(iter(self._told))] < now - _REPEAT_SECONDS:
                del self._told[oldest]
            news = memory not in self._told
            self._told.setdefault(memory, now)
            return news

    def _send(self, name: str, method: str, path: str, body: object, headers: dict[str, str] | None = None) -> bytes:
        time.sleep(self._limit.delay())
        if not self._may_write():
            raise NotLeadingError
        try:
            answer = self._client.request(method, path, {"fieldManager": MANAGER}, body, headers)
        except ApiError as error:
            metrics.WRITES.labels(name, str(error.status)).inc()
            raise
        metrics.WRITES.labels(name, "ok").inc()
        return answer


def _media_type(patch: Json | list[Json]) -> str:
    """A list of operations, an object to apply on the server's side, or just the fields to merge."""
    if isinstance(patch, list):
        return "application/json-patch+json"
    return "application/apply-patch+yaml" if "kind" in patch else "application/merge-patch+json"


def _event(subject: Subject, reason: str, message: str, warning: bool) -> Json:
    namespace, name = subject.key
    now = datetime.now(UTC)
    stamp = now.strftime("%Y-%m-%dT%H:%M:%SZ")
    suffix = hashlib.sha256(f"{now} {message}".encode()).hexdigest()[:16]
    about = {"apiVersion": subject.api_version, "kind": subject.kind, "namespace": namespace, "name": name}
    return {
        "metadata": {"name": f"{name[:200].rstrip('.-')}.{suffix}"},
        "involvedObject": about | {"uid": subject.uid},
        "type": "Warning" if warning else "Normal",
        "reason": reason,
        "message": message[:1024],
        "source": {"component": MANAGER},
        "firstTimestamp": stamp,
        "lastTimestamp": stamp,
        "count": 1,
    }
