"""Things that will happen to pods later."""

import heapq
from dataclasses import dataclass, field

from bayplan.cluster.pods import Pod


@dataclass
class Due:
    """What falls due at one moment, in the order that it happens."""

    starting: list[Pod] = field(default_factory=list)
    available: list[Pod] = field(default_factory=list)  # minReadySeconds have passed
    evicted: list[Pod] = field(default_factory=list)  # by a NoExecute taint
    vanishing: list[Pod] = field(default_factory=list)


class Agenda:
    def __init__(self) -> None:
        self._due: dict[float, Due] = {}
        self._times: list[float] = []

    def __bool__(self) -> bool:
        return bool(self._times)

    def at(self, time: float) -> Due:
        due = self._due.get(time)
        if due is None:
            due = self._due[time] = Due()
            heapq.heappush(self._times, time)
        return due

    def pop(self) -> tuple[float, Due]:
        time = heapq.heappop(self._times)
        return time, self._due.pop(time)
