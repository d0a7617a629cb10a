"""Trying new nodes on a fork of the cluster, with the scheduler's own filters."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from bayplan.cluster.nodes import Ints, Mask, resized
from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.controllers import daemon_set
from bayplan.kube.node import HOSTNAME, Node
from bayplan.kube.quantity import Quantity
from bayplan.platforms.autoscalers.templates import Template, renamed
from bayplan.platforms.pod_ip.rules import POD_IP
from bayplan.scheduler.cycle import Cycle
from bayplan.scheduler.diagnosis import obstacles
from bayplan.scheduler.framework import all_ok
from bayplan.scheduler.plugins import volume_binding
from bayplan.scheduler.profile import KUBELET
from bayplan.scheduler.scheduler import profile_for
from bayplan.simulation.run import Run


class Filled(NamedTuple):
    """A new node, and the pending pods that it would take."""

    template: Template
    pods: list[Pod]


def scratch(run: Run) -> Run:
    """A run on a fork, which is changed by hand and never settled."""
    return Run(run.cluster.fork(), run.hooks)


def cycle_for(cluster: Cluster, cls: PodClass) -> Cycle:
    return Cycle(cluster, cls, profile_for(cluster, cls) or KUBELET)


def add_samples(trial: Run, templates: Sequence[Template]) -> Ints:
    """Add a node for each, with its DaemonSets' pods, and return their rows."""
    cluster, first = trial.cluster, len(trial.cluster.nodes)
    # No real node's name has a space.
    cluster.put_nodes(_sample(each.node, f"new node {first + n}") for n, each in enumerate(templates))
    for workload in list(cluster.workloads.values()):
        if workload.kind != "DaemonSet":
            continue
        rows = np.flatnonzero(daemon_set.placement(cluster, workload).should_run[first:]) + first
        workload, newest = trial.manager.with_newest(workload)
        spec = daemon_set.without_required_nodes(daemon_set.with_daemon_tolerations(newest.template.spec))
        cls = trial.manager.pod_class(workload, newest, spec)
        if isinstance(cls, PodClass):
            for row in rows.tolist():
                cluster.swap(None, Pod(cluster.next_pod_id(), workload.name, cls, 0, cluster.nodes[row].name, row))
    return np.arange(first, len(cluster.nodes))


def _sample(node: Node, name: str) -> Node:
    """A real node gets its pod addresses advertised once it has started."""
    allocatable = {POD_IP: node.allocatable.get("pods", Quantity(0)), **node.allocatable}
    return renamed(replace(node, status=replace(node.status, allocatable=allocatable)), name)


class Probe:
    """One new node of each template. Masks and columns have an entry for each, in the order given."""

    def __init__(self, run: Run, templates: list[Template]) -> None:
        self._run, self.templates = run, templates
        self._fits: dict[PodClass, Mask] = {}

    @cached_property
    def _trial(self) -> tuple[Cluster, Ints]:
        trial = scratch(self._run)
        return trial.cluster, add_samples(trial, self.templates)

    def fits(self, cls: PodClass) -> Mask:
        """Where a pod fits, apart from spread and inter-pod affinity, which depend on what else is launched."""
        if cls not in self._fits:
            cluster, rows = self._trial
            checks = (check for check in cycle_for(cluster, cls).checks if not check.topological)
            self._fits[cls] = all_ok(checks, cluster.nodes.present)[rows]
        return self._fits[cls]

    def free(self, resource: str) -> Ints:
        """What the DaemonSets leave."""
        cluster, rows = self._trial
        return (cluster.nodes.allocatable(resource) - cluster.requested(resource))[rows]

    def obstacle(self, cls: PodClass, among: Mask) -> str:
        """What keeps a pod off those of these nodes that come closest; empty if nothing does."""
        cluster, rows = self._trial
        within = cluster.nodes.only(())
        within[rows[among]] = True
        cycle = cycle_for(cluster, cls)
        found = [] if (cycle.feasible & within).any() else obstacles(cycle, within)
        return found[-1].check.summary(found[-1].rows) if found else ""


def pack(run: Run, templates: Sequence[Template], pods: list[Pod], most: int) -> list[Filled]:
    """The new nodes that these pods need, at most so many: first fit, in the order given.

    Spare nodes are offered in batches that double, so that thousands of pods take a few passes.
    """
    packing = _Packing(run, pods, most)
    while packing.left and len(packing.opened) < most:
        before = len(packing.opened)
        packing.offer(packing.spares_wanted(templates))
        packing.place()
        if len(packing.opened) == before:
            break
    filled = packing.filled()
    return _fewest(run, filled, packing.placed()) if any(_spreads_by_node(pod.cls) for pod in pods) else filled


def _fewest(run: Run, filled: list[Filled], pods: list[Pod]) -> list[Filled]:
    """Every spare node is an empty domain, which makes a spread by host name use more nodes than it needs."""

    def attempt(size: int) -> _Packing:
        packing = _Packing(run, pods, size)
        packing.offer([each.template for each in filled[:size]])
        packing.place()
        return packing

    size = bisect_left(range(len(filled)), True, key=lambda size: not attempt(size).left)
    return attempt(size).filled() if size < len(filled) else filled


def _spreads_by_node(cls: PodClass) -> bool:
    constraints = cls.spec.topology_spread_constraints
    return any(c.topology_key == HOSTNAME and c.when_unsatisfiable == "DoNotSchedule" for c in constraints)


class _Packing:
    def __init__(self, run: Run, pods: list[Pod], most: int) -> None:
        self._trial, self._pods, self._most = scratch(run), pods, most
        self.left = pods
        self.opened: dict[int, Filled] = {}
        self._spares: dict[int, Template] = {}
        # Old nodes count too: a pod in a new zone can open the others to a spread.
        self._usable = self._trial.cluster.nodes.present.copy()

    def filled(self) -> list[Filled]:
        return list(self.opened.values())

    def placed(self) -> list[Pod]:
        left = {pod.id for pod in self.left}
        return [pod for pod in self._pods if pod.id not in left]

    def spares_wanted(self, templates: Sequence[Template]) -> list[Template]:
        """As many of each as are in use, in the order that keeps the zones even."""
        used, spare = Counter(each.template for each in self.opened.values()), Counter(self._spares.values())
        turns = [
            (template.peers + used[template] + n, template)
            for template in templates
            for n in range(spare[template], min(max(used[template], 1), self._most - len(self.opened)))
        ]
        return [template for _, template in sorted(turns, key=lambda turn: turn[0])]

    def offer(self, templates: list[Template]) -> None:
        self._spares |= zip(add_samples(self._trial, templates).tolist(), templates, strict=True)
        self._usable = resized(self._usable, len(self._trial.cluster.nodes))

    def place(self) -> None:
        left: list[Pod] = []
        for cls, run in groupby(self.left, key=lambda pod: pod.cls):
            left += self._place_run(cls, list(run))
        self.left = left

    def _place_run(self, cls: PodClass, pods: list[Pod]) -> list[Pod]:
        cluster, cycle = self._trial.cluster, None
        for index, pod in enumerate(pods):
            cycle = cycle if cycle and cycle.reusable else cycle_for(cluster, cls)
            row = self._choose(cycle.feasible)
            if row is None:
                return pods[index:]
            if cls.claims:
                volume_binding.reserve(cluster, cls, row)
            cluster.bind(pod, row)
            cycle.placed(row)
            if row in self.opened:
                self.opened[row].pods.append(pod)
        return []

    def _choose(self, feasible: Mask) -> int | None:
        if (usable := feasible & self._usable).any():
            return int(usable.argmax())
        if len(self.opened) == self._most or not feasible.any():
            return None
        row = int(feasible.argmax())
        self.opened[row] = Filled(self._spares.pop(row), [])
        self._usable[row] = True
        return row
