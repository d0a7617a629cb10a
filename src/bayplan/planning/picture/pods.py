"""The picture's pods, followed from state to state."""

from collections.abc import Iterator
from typing import NamedTuple

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.controllers.kubelet import CAUSES
from bayplan.findings.context import on_down_node
from bayplan.planning.picture.nodes import NodeIndex
from bayplan.planning.picture.reasons import Reasons, StateReasons
from bayplan.results.picture import NOWHERE, Batch, PodStatus
from bayplan.results.plan import State

# A pod's id; or for one that admission refuses, its workload and a serial number.
Key = int | tuple[str, int]


class Appearance(NamedTuple):
    """What the pods of a batch share."""

    workload: int
    status: PodStatus
    why: int
    cpu: int = 0
    memory: int = 0
    outdated: bool = False


class PodIndex:
    def __init__(self, nodes: NodeIndex, reasons: Reasons) -> None:
        self.names: list[str] = []
        self.workloads: dict[str, int] = {}
        self.numbers: dict[Key, int] = {}
        self._nodes, self._reasons = nodes, reasons
        self._shown: dict[int, tuple[Appearance, int]] = {}

    def advance(self, cluster: Cluster, state: State) -> tuple[list[Batch], list[int]]:
        """The pods that differ from those of the last call, and those that have gone since."""
        before, reasons = self._shown, StateReasons(self._reasons, cluster, state)
        self._shown = now = dict(self._existing(cluster, reasons)) | dict(self._refused(state, reasons))
        changed: dict[Appearance, list[int]] = {}
        for number, shown in now.items():
            if shown != before.get(number):
                changed.setdefault(shown[0], []).append(number)
        batches = [
            Batch(**look._asdict(), pods=pods, nodes=[now[pod][1] for pod in pods]) for look, pods in changed.items()
        ]
        return batches, sorted(before.keys() - now.keys())

    def _existing(self, cluster: Cluster, reasons: StateReasons) -> Iterator[tuple[int, tuple[Appearance, int]]]:
        newest = {
            ref: workload.newest.hash if workload.newest else None
            for ref, workload in cluster.workloads.items()
            if workload.traits.simulated
        }
        for pod in cluster.pods:
            if not pod.node and on_down_node(cluster, pod):  # the plan does not count it either
                continue
            cls = pod.cls
            look = Appearance(
                self._workload(cls.owner),
                _status(pod),
                reasons.of(pod),
                cls.requests.get("cpu", 0),
                cls.requests.get("memory", 0),
                newest.get(cls.owner, cls.revision) != cls.revision,
            )
            yield self._number(pod.id, pod.name), (look, self._nodes.of(pod))

    def _refused(self, state: State, reasons: StateReasons) -> Iterator[tuple[int, tuple[Appearance, int]]]:
        for workload in (each for each in state.workloads if each.not_created):
            look = Appearance(self._workload(workload.ref), "not-created", reasons.not_created(workload.ref))
            for serial in range(workload.not_created):
                yield self._number((workload.ref, serial), ""), (look, NOWHERE)

    def _workload(self, ref: str) -> int:
        return self.workloads.setdefault(ref, len(self.workloads))

    def _number(self, key: Key, name: str) -> int:
        if key not in self.numbers:
            self.numbers[key] = len(self.names)
            self.names.append(name)
        return self.numbers[key]


def _status(pod: Pod) -> PodStatus:
    if pod.terminating:
        return "terminating"
    if not pod.node:
        return "pending"
    if pod.cannot_start:
        return "not-started" if pod.cannot_start in CAUSES else "no-address"
    return "running" if pod.ready else "unready"
