"""What the duties share: a queue, workers that serve it while this replica leads, and retries."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bayplan.in_cluster import logs, metrics
from bayplan.in_cluster.caches import Caches
from bayplan.in_cluster.settings import Settings
from bayplan.in_cluster.work_queue import Key, WorkQueue
from bayplan.in_cluster.writer import NotLeadingError, Writer
from bayplan.kube.document import InputError
from bayplan.live.client import Client
from bayplan.live.errors import ApiError

_STALE = (404, 409, 422)  # the object went or changed under us; 422 is a JSON Patch test that failed


@dataclass(frozen=True)
class Context:
    settings: Settings
    namespace: str  # the controller's own
    client: Client
    caches: Caches
    writer: Writer
    acting_since: Callable[[], float | None]  # None unless this replica leads and has listed everything


class Duty(ABC):
    """Level-triggered: `reconcile` compares the caches with what should be, whatever caused the look."""

    name: str
    workers = 1

    def __init__(self, context: Context) -> None:
        self.context, self.writer, self.queue = context, context.writer, WorkQueue()
        metrics.QUEUE_DEPTH.labels(self.name).set_function(self.queue.__len__)

    @abstractmethod
    def everything(self) -> Iterable[Key]:
        """What to look at on taking the lead, and now and then after."""

    @abstractmethod
    def reconcile(self, key: Key) -> None: ...

    def look_at(self, keys: Iterable[Key], *, urgent: bool = False) -> None:
        """A standby queues nothing: it will look at everything when its turn comes."""
        if self.context.acting_since() is None:
            return
        for key in keys:
            self.queue.add(key, urgent=urgent)

    def work(self, stop: threading.Event) -> None:
        while not stop.is_set():
            if taken := self.queue.take(timeout=0.25):
                key, due = taken
                result, wait = self._attempt(key)
                self.queue.done(key, failed=result in ("conflict", "error"), at_least=wait)
                metrics.RECONCILES.labels(self.name, result).inc()
                metrics.LATENCY.labels(self.name).observe(time.monotonic() - due)

    def _attempt(self, key: Key) -> tuple[str, float]:
        """The result, and how long the server asked us to stay away."""
        where = "/".join(filter(None, key))
        try:
            if self.context.acting_since() is None:
                return "standby", 0
            self.reconcile(key)
        except NotLeadingError:
            return "standby", 0
        except InputError as error:
            status, wait = (error.status, error.retry_after) if isinstance(error, ApiError) else (0, 0)
            (logs.info if status in _STALE else logs.warning)("will retry", duty=self.name, object=where, error=error)
            return "conflict" if status in _STALE else "error", wait
        except Exception:
            logs.fault("will retry", duty=self.name, object=where)
            return "error", 0
        return "ok", 0
