"""What the checks look at: a settled cluster, the one before it, and what happened in between."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayplan.cluster.nodes import Ints
from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.findings.changes import Accounted, account
from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath
from bayplan.kube.node import Node
from bayplan.kube.snapshot import ClusterSource
from bayplan.results.plan import Location, WorkloadState
from bayplan.results.words import count, listed
from bayplan.scheduler.cycle import Cycle
from bayplan.scheduler.diagnosis import Obstacle, obstacles
from bayplan.scheduler.scheduler import profile_for
from bayplan.simulation.hooks import Hooks
from bayplan.simulation.log import Log


class Stuck(NamedTuple):
    """A workload's pending pods that the scheduler has turned down, and why it turned down the newest of them."""

    pods: list[Pod]
    cycle: Cycle
    obstacles: list[Obstacle]  # in filter order, so the last stands between the pod and the nodes that came closest


@dataclass
class Context:
    cluster: Cluster
    before: Cluster | None  # None for the start state
    log: Log
    hooks: Hooks
    states: dict[str, WorkloadState]
    pool_of: Callable[[Node], str]
    _stuck: dict[str, Stuck | None] = field(default_factory=dict)

    def workloads(self) -> Iterator[tuple[Workload, WorkloadState]]:
        return ((self.cluster.workloads[ref], state) for ref, state in self.states.items())

    @cached_property
    def stalled(self) -> list[tuple[Workload, WorkloadState]]:
        return [(workload, state) for workload, state in self.workloads() if state.rollout == "stalled"]

    @cached_property
    def changes(self) -> list[Accounted]:
        return list(account(self.before, self.cluster, self.log)) if self.before else []

    def pods(self, workload: Workload) -> list[Pod]:
        return [pod for pod in self.cluster.pods.of(workload.ref) if not pod.terminating]

    def cycle(self, cls: PodClass) -> Cycle | None:
        """None for a pod that the scheduler does not look at."""
        profile = profile_for(self.cluster, cls)
        return Cycle(self.cluster, cls, profile) if profile and not cls.spec.scheduling_gates else None

    def stuck(self, workload: Workload) -> Stuck | None:
        if workload.ref not in self._stuck:
            self._stuck[workload.ref] = self._diagnose(workload)
        return self._stuck[workload.ref]

    def _diagnose(self, workload: Workload) -> Stuck | None:
        nodes = self.cluster.nodes
        pods = [pod for pod in self.pods(workload) if pod.pending and not on_down_node(self.cluster, pod)]
        cycle = self.cycle(max(pods, key=lambda pod: pod.id).cls) if pods else None
        if cycle is None:
            return None
        within = nodes.only(pod.target for pod in pods) if pods[-1].target else nodes.present
        return Stuck(pods, cycle, obstacles(cycle, within))

    def name_nodes(self, rows: Ints | Iterable[int]) -> str:
        """`node-a`, or `12 nodes in general and spot`."""
        nodes, chosen = self.cluster.nodes, rows if isinstance(rows, np.ndarray) else np.fromiter(rows, np.int64)
        if len(chosen) <= 2:
            return listed(nodes[row].name for row in chosen.tolist())
        pools = nodes.column(self.pool_of, self.pool_of)
        names = (str(pools.values[code]) for code in np.flatnonzero(np.bincount(pools.codes[chosen])).tolist())
        return f"{count(len(chosen), 'node')} in {listed(sorted(names))}"

    def describe(self, found: list[Obstacle]) -> list[str]:
        """A line for each obstacle, the nodes that came closest first."""
        return [f"{self.name_nodes(rows)}: {check.summary(rows)}" for check, rows in reversed(found)]

    def cause(self, stuck: Stuck) -> str:
        if not stuck.obstacles:
            target = stuck.pods[-1].target
            return f"node {target} does not exist" if target else "there are no nodes"
        check, rows = stuck.obstacles[-1]
        if check.upfront or len(rows) == len(self.cluster.nodes.rows):
            return check.summary(rows)
        return f"on {self.name_nodes(rows)}, {check.summary(rows)}"

    def other_causes(self, stuck: Stuck) -> list[str]:
        return self.describe(stuck.obstacles[:-1])

    def locate_cause(self, workload: Workload, stuck: Stuck) -> Location | None:
        return self.locate_in_pod(workload, stuck.obstacles[-1].check.field if stuck.obstacles else ())

    def locate_in_pod(self, workload: Workload, path: FieldPath = ()) -> Location | None:
        """A field of the pod spec: in the workload's template, or failing that in one of its pods."""
        if workload.document:
            return locate(workload.document, workload.pod_spec_field + path)
        return locate(next((pod.seen for pod in self.cluster.pods.of(workload.ref) if pod.seen), None), ("spec", *path))


def locate(document: Document | None, path: FieldPath = ()) -> Location | None:
    source = document.source if document else None
    if source is None or isinstance(source, ClusterSource):
        return None
    return Location.of(source.name, source.line(path), source.path)


def on_down_node(cluster: Cluster, pod: Pod) -> bool:
    """Such a DaemonSet pod or static pod is left out of counts and findings, since the node is the problem."""
    node = cluster.nodes.get(pod.node or pod.target) if pod.cls.daemon or pod.static else None
    return node is not None and node.readiness == "Unknown"
