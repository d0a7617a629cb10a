"""Keys that wait to be looked at. None is ever in two workers' hands, or waits twice."""

import heapq
import threading
import time
from collections import OrderedDict
from collections.abc import Callable

from bayplan.live.client import pause

Key = tuple[str, str]  # namespace and name


class WorkQueue:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._changed = threading.Condition()
        self._urgent: OrderedDict[Key, float] = OrderedDict()  # with when each fell due
        self._backlog: OrderedDict[Key, float] = OrderedDict()
        self._working: dict[Key, bool] = {}  # with whether it was added again meanwhile
        self._due: dict[Key, float] = {}
        self._timers: list[tuple[float, Key]] = []  # a heap; entries that differ from `_due` are spent
        self._failures: dict[Key, int] = {}

    def __len__(self) -> int:
        return len(self._urgent) + len(self._backlog)

    def add(self, key: Key, *, urgent: bool = False) -> None:
        """An urgent key goes ahead of the backlog, but not of other urgent ones, or a burst would starve its first."""
        with self._changed:
            if key in self._working:
                self._working[key] = True
                return
            if urgent:
                self._urgent.setdefault(key, self._backlog.pop(key, self._clock()))
            elif key not in self._urgent:
                self._backlog.setdefault(key, self._clock())
            self._changed.notify()

    def add_after(self, key: Key, seconds: float) -> None:
        """Of several such requests the earliest holds."""
        with self._changed:
            due = self._clock() + seconds
            if due < self._due.get(key, float("inf")):
                self._due[key] = due
                heapq.heappush(self._timers, (due, key))
                self._changed.notify()

    def take(self, timeout: float) -> tuple[Key, float] | None:
        """A key and when it fell due, if one comes in time. Call `done` with it."""
        with self._changed:
            self._release_timers()
            if not self:
                self._changed.wait(min(timeout, self._timers[0][0] - self._clock()) if self._timers else timeout)
                self._release_timers()
            if not self:
                return None
            key, since = (self._urgent or self._backlog).popitem(last=False)
            self._working[key] = False
            return key, since

    def done(self, key: Key, *, failed: bool = False, at_least: float = 0) -> None:
        """A key that failed returns after a pause, which doubles with each failure in a row."""
        with self._changed:
            again = self._working.pop(key)
            failures = self._failures.pop(key, 0) + 1
            if failed:
                self._failures[key] = failures
                self.add_after(key, pause(failures, at_least))
            elif again:
                self.add(key, urgent=True)

    def _release_timers(self) -> None:
        while self._timers and self._timers[0][0] <= self._clock():
            due, key = heapq.heappop(self._timers)
            if self._due.get(key) == due:
                del self._due[key]
                self.add(key)
