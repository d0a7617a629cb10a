"""The scheduling queue. A pod that fits nowhere waits until something happens that could help it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter

from bayplan.cluster.nodes import Mask
from bayplan.cluster.pods import Pod, PodClass
from bayplan.scheduler.cycle import Cycle


@dataclass
class _Parked:
    eligible: Mask
    topological: bool
    pods: dict[int, Pod] = field(default_factory=dict)
    by_target: dict[int, list[int]] = field(default_factory=dict)


class Queue:
    def __init__(self) -> None:
        self._active: dict[int, Pod] = {}
        self._parked: dict[PodClass, _Parked] = {}
        self._freed: set[int] = set()
        self._moved = False

    def add(self, *pods: Pod) -> None:
        for pod in pods:
            self._active[pod.id] = pod

    def discard(self, pod: Pod) -> None:
        self._active.pop(pod.id, None)
        if pod.cls in self._parked:
            self._parked[pod.cls].pods.pop(pod.id, None)

    def park(self, pod: Pod, cycle: Cycle) -> None:
        if pod.cls not in self._parked:
            self._parked[pod.cls] = _Parked(cycle.eligible, any(check.topological for check in cycle.checks))
        parked = self._parked[pod.cls]
        parked.pods[pod.id] = pod
        if pod.target:
            parked.by_target.setdefault(cycle.cluster.nodes.rows.get(pod.target, -1), []).append(pod.id)

    def pod_left(self, row: int) -> None:
        self._freed.add(row)
        self._moved = True

    def pod_moved(self) -> None:
        """A pod was bound or is stuck terminating, which only spread and affinity can profit from."""
        self._moved = True

    def retry_all(self) -> None:
        for parked in self._parked.values():
            self._active |= parked.pods
        self._parked.clear()

    def take(self) -> Iterator[list[Pod]]:
        """Empty the queue: highest priority first, then oldest, in runs of one class."""
        if self._moved:
            self._wake()
        pods = sorted(self._active.values(), key=attrgetter("id"))
        pods.sort(key=attrgetter("cls.priority"), reverse=True)
        self._active = {}
        return (list(run) for _, run in groupby(pods, key=attrgetter("cls")))

    def _wake(self) -> None:
        freed = sorted(self._freed)
        for cls, parked in list(self._parked.items()):
            if parked.by_target and not parked.topological:
                for row in freed:
                    ids = parked.by_target.pop(row, ())
                    self._active |= {i: parked.pods.pop(i) for i in ids if i in parked.pods}
            elif parked.topological or (freed and parked.eligible[freed].any()):
                self._active |= self._parked.pop(cls).pods
        self._freed, self._moved = set(), False
