"""Which nodes hold each DaemonSet's pods, so that a change to one node need not look at them all."""

from bayplan.cluster.nodes import Ints
from bayplan.cluster.pods import Pod
from bayplan.cluster.usage import Usage


class DaemonPods:
    def __init__(self, counts: Usage | None = None) -> None:
        self._counts = counts or Usage()

    def copy(self, rows: int) -> "DaemonPods":
        return DaemonPods(self._counts.copy(rows))

    def on_each_node(self, owner: str) -> Ints:
        return self._counts.column(owner)

    def ready_on_each_node(self, owner: str, revision: str) -> Ints:
        return self._counts.column(_ready(owner, revision))

    def count(self, pod: Pod, sign: int) -> None:
        if pod.row >= 0:
            owner = pod.cls.owner
            self._counts.add((pod.row,), {owner: 1, _ready(owner, pod.cls.revision): int(pod.ready)}, sign)


def _ready(owner: str, revision: str) -> str:
    return f"{owner} ready at {revision}"
