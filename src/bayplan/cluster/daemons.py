"""Which nodes hold each DaemonSet's pods, so that a change to one node need not look at them all."""

from bayplan.cluster.nodes import Ints
from bayplan.cluster.pods import Pod
from bayplan.cluster.usage import Usage


class DaemonPods:
    def __init__(self) -> None:
        self.ready: dict[str, int] = {}  # by owner, on any node
        self._counts = Usage()

    def copy(self, rows: int) -> "DaemonPods":
        copy = DaemonPods()
        copy.ready, copy._counts = dict(self.ready), self._counts.copy(rows)
        return copy

    def on_each_node(self, owner: str) -> Ints:
        return self._counts.column(owner)

    def ready_on_each_node(self, owner: str, revision: str) -> Ints:
        return self._counts.column(_ready(owner, revision))

    def count(self, pod: Pod, sign: int) -> None:
        owner, ready = pod.cls.owner, int(pod.ready)
        self.ready[owner] = self.ready.get(owner, 0) + sign * ready
        if pod.row >= 0:
            self._counts.add((pod.row,), {owner: 1, _ready(owner, pod.cls.revision): ready}, sign)


def _ready(owner: str, revision: str) -> str:
    return f"{owner} ready at {revision}"
