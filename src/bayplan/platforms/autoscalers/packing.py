"""Which new nodes suit pending pods, and how many of them it takes."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from bayplan.cluster.nodes import Ints, Mask, resized
from bayplan.cluster.pods import Pod, PodClass
from bayplan.kube.node import HOSTNAME, Node
from bayplan.kube.quantity import Quantity
from bayplan.platforms.aws.labels import POD_IP
from bayplan.scheduler.diagnosis import obstacles
from bayplan.scheduler.framework import all_ok
from bayplan.simulation.node_groups import NodeTemplate
from bayplan.simulation.run import Run
from bayplan.simulation.what_if import WhatIf


class Filled(NamedTuple):
    """A new node, and the pending pods that it would take."""

    template: NodeTemplate
    pods: list[Pod]


def as_started(template: NodeTemplate) -> Node:
    """A real node gets its pod addresses advertised once it has started."""
    node = template.node
    allocatable = {POD_IP: node.allocatable.get("pods", Quantity(0)), **node.allocatable}
    return replace(node, status=replace(node.status, allocatable=allocatable))


class Probe:
    """One new node of each template. Masks and columns have an entry for each, in the order given."""

    def __init__(self, run: Run, templates: list[NodeTemplate]) -> None:
        self._run, self.templates = run, templates
        self._fits: dict[PodClass, Mask] = {}

    @cached_property
    def _trial(self) -> tuple[WhatIf, Ints]:
        trial = WhatIf(self._run.cluster, self._run.pinned_hooks)
        return trial, trial.add_nodes(list(map(as_started, self.templates)))

    def fits(self, cls: PodClass) -> Mask:
        """Where a pod fits, apart from spread and inter-pod affinity, which depend on what else is launched."""
        if cls not in self._fits:
            trial, rows = self._trial
            checks = (check for check in trial.cycle(cls).checks if not check.topological)
            self._fits[cls] = all_ok(checks, trial.cluster.nodes.present)[rows]
        return self._fits[cls]

    def obstacle(self, cls: PodClass, among: Mask) -> str:
        """What keeps a pod off those of these nodes that come closest; empty if nothing does."""
        trial, rows = self._trial
        within = trial.cluster.nodes.only(())
        within[rows[among]] = True
        cycle = trial.cycle(cls)
        found = [] if (cycle.feasible & within).any() else obstacles(cycle, within)
        return found[-1].check.summary(found[-1].rows) if found else ""


def pack(run: Run, templates: Sequence[NodeTemplate], pods: list[Pod], most: int) -> list[Filled]:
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
        self._trial, self._pods, self._most = WhatIf(run.cluster, run.pinned_hooks), pods, most
        self.left = pods
        self.opened: dict[int, Filled] = {}
        self._spares: dict[int, NodeTemplate] = {}
        # Old nodes count too: a pod in a new zone can open the others to a spread.
        self._usable = self._trial.cluster.nodes.present.copy()

    def filled(self) -> list[Filled]:
        return list(self.opened.values())

    def placed(self) -> list[Pod]:
        left = {pod.id for pod in self.left}
        return [pod for pod in self._pods if pod.id not in left]

    def spares_wanted(self, templates: Sequence[NodeTemplate]) -> list[NodeTemplate]:
        """As many of each as are in use, in the order that keeps the zones even."""
        used, spare = Counter(each.template for each in self.opened.values()), Counter(self._spares.values())
        turns = [
            (template.peers + used[template] + n, template)
            for template in templates
            for n in range(spare[template], min(max(used[template], 1), self._most - len(self.opened)))
        ]
        return [template for _, template in sorted(turns, key=lambda turn: turn[0])]

    def offer(self, templates: list[NodeTemplate]) -> None:
        rows = self._trial.add_nodes(list(map(as_started, templates)))
        self._spares |= zip(rows.tolist(), templates, strict=True)
        self._usable = resized(self._usable, len(self._trial.cluster.nodes))

    def place(self) -> None:
        left: list[Pod] = []
        for _, alike in groupby(self.left, key=lambda pod: pod.cls):
            if unplaced := self._trial.place(list(alike), self._choose):
                left += unplaced.pods
        self.left = left

    def _choose(self, pod: Pod, feasible: Mask) -> int | None:
        if (usable := feasible & self._usable).any():
            row = int(usable.argmax())
        elif len(self.opened) == self._most:
            return None
        else:
            row = int(feasible.argmax())
            self.opened[row] = Filled(self._spares.pop(row), [])
            self._usable[row] = True
        if row in self.opened:
            self.opened[row].pods.append(pod)
        return row
