"""Which nodes can go together, as far as room for their pods is concerned."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.kube.node import Node
from bayplan.kube.pod import MIRROR
from bayplan.platforms.autoscalers.records import Blocker
from bayplan.scheduler.diagnosis import obstacles
from bayplan.simulation.what_if import WhatIf

GPU = "nvidia.com/gpu"
UNDERUSED = 0.5
_THOROUGH_TRIALS = 100
_SMALLEST_BATCH = 50


class Use(NamedTuple):
    share: float  # of the allocatable that is requested
    resource: str


class Candidate(NamedTuple):
    node: Node
    use: Use
    group: str
    underused: bool = True  # fuller nodes may be tried too, but it is no news when those stay
    last: bool = False  # to be tried after all others


class Kept(NamedTuple):
    node: Node
    use: Use
    blockers: list[Blocker]


@dataclass
class Review:
    """Verdicts on candidates. The removable nodes can all go together."""

    autoscaler: str
    removable: list[str] = field(default_factory=list)
    kept: list[Kept] = field(default_factory=list)
    staying: dict[str, list[str]] = field(default_factory=dict)  # by a reason that is no pod's doing
    unknown_minimum: list[str] = field(default_factory=list)  # groups that would shrink

    def stays(self, candidate: Candidate, reason: str) -> None:
        if candidate.underused:
            self.staying.setdefault(reason, []).append(candidate.node.name)

    def keeps(self, candidate: Candidate, blockers: list[Blocker]) -> None:
        if candidate.underused:
            self.kept.append(Kept(candidate.node, candidate.use, blockers))


def use_of(cluster: Cluster, node: Node, without_daemons: bool = False, without_mirrors: bool = False) -> Use:
    """The fuller of CPU and memory, or GPUs where there are any. Ignored pods come off both sides."""
    row = cluster.nodes.rows[node.name]
    ignored: list[Pod] = []
    if without_daemons:
        ignored += [pod for pod in cluster.pods.on(row) if pod.cls.daemon]
    if without_mirrors:
        ignored += [pod for pod in cluster.pods.on(row) if MIRROR in pod.annotations]

    def use(resource: str) -> Use:
        aside = sum(pod.cls.requests.get(resource, 0) for pod in ignored)
        room = cluster.nodes.allocatable(resource).item(row) - aside
        return Use((cluster.requested(resource).item(row) - aside) / max(room, 1), resource)

    return use(GPU) if node.allocatable.get(GPU) else max(use("cpu"), use("memory"), key=lambda each: each.share)


class Shrinking:
    """Takes nodes out of a fork, emptiest first, so that no room is promised twice."""

    def __init__(
        self,
        cluster: Cluster,
        must_move: Callable[[Pod], bool],
        review: Review,
        minimums: Mapping[str, tuple[int, int]],
        most_trials: int | None = None,
    ) -> None:
        """`minimums` has each group's size, and the least that it may be."""
        self._given = self._cluster = cluster
        self._must_move, self._review, self._minimums, self._most_trials = must_move, review, minimums, most_trials
        self.removed: Counter[str] = Counter()  # by group
        self._empty: list[str] = []  # removable, and yet to be taken out of the fork
        self._trials = 0
        self.out_of_room = False  # whether any node stays because its pods fit nowhere
        # Pods go to the nodes that are likeliest to stay.
        self._appeal: NDArray[np.float64] = np.full(len(cluster.nodes), 3.0)

    def try_all(self, candidates: list[Candidate], *, in_batches: bool = False) -> None:
        for each in candidates:
            self._appeal[self._given.nodes.rows[each.node.name]] = min(each.use.share, 1) + each.last
        waiting = sorted(
            candidates, key=lambda c: (c.last, bool(self._guests(self._given, c.node)), c.use.share, c.node.name)
        )
        # Pods of one class are placed together, so a batch of nodes costs little more than a few single ones.
        size = len(waiting) // 2 if in_batches else 0
        while size >= _SMALLEST_BATCH:
            if self._take_out(waiting[:size]):
                del waiting[:size]
            size //= 2
        for each in waiting:
            self._try(each)

    def obstacle_alone(self, node: Node, suspect: Pod | None = None) -> Blocker | None:
        """What would keep this node even if all others stayed. Trying only a suspect is much cheaper."""
        result = self._without(self._given, node, [], [suspect] if suspect else self._guests(self._given, node))
        return result if isinstance(result, Blocker) else None

    def _take_out(self, batch: list[Candidate]) -> bool:
        """All of these, or none."""
        removed, nodes = self.removed + Counter(each.group for each in batch), [each.node for each in batch]
        if any(size - removed[group] < least for group, (size, least) in self._minimums.items() if removed[group]):
            return False
        if self._lacks_cpu(nodes):
            return False
        trial, names = WhatIf(self._cluster), [node.name for node in nodes]
        if trial.remove_nodes(names, self._guests(self._cluster, *nodes), self._appeal):
            return False
        self._cluster, self.removed = trial.cluster, removed
        self._review.removable += names
        return True

    def _try(self, candidate: Candidate) -> None:
        review, node = self._review, candidate.node
        size, least = self._minimums[candidate.group]
        if size - self.removed[candidate.group] <= least:
            return review.stays(candidate, f"group {candidate.group} may not go below {least:,}")
        if not self._guests(self._cluster, node):
            self._empty.append(node.name)
        elif self._trials == self._most_trials:
            return review.stays(candidate, f"not tried, as only the {self._most_trials} emptiest nodes are")
        elif not candidate.underused and self._lacks_cpu([node]):  # nobody asks why such a node stays
            self._trials += 1
            self.out_of_room = True
            return None
        else:
            self._trials += 1
            result = self._without(self._cluster, node, self._empty, self._guests(self._cluster, node))
            if isinstance(result, Blocker):
                self.out_of_room = True
                suspect = result.pod if self._trials > _THOROUGH_TRIALS else None
                alone = self.obstacle_alone(node, suspect) if review.removable and candidate.underused else result
                if alone:
                    return review.keeps(candidate, [alone])
                return review.stays(candidate, "the room is needed once the others have gone")
            self._cluster, self._empty = result, []
        review.removable.append(node.name)
        self.removed[candidate.group] += 1
        return None

    def _lacks_cpu(self, nodes: list[Node]) -> bool:
        """Whether the other nodes plainly have too little for the pods of these, in all or for the largest."""
        cluster = self._cluster
        others = cluster.nodes.present & ~cluster.nodes.only(node.name for node in nodes)
        free = (cluster.nodes.allocatable("cpu") - cluster.requested("cpu"))[others].clip(min=0)
        wanted = [pod.cls.requests.get("cpu", 0) for pod in self._guests(cluster, *nodes)] or [0]
        return bool(sum(wanted) > free[free >= min(wanted)].sum() or max(wanted) > free.max(initial=0))

    def _without(self, cluster: Cluster, node: Node, also: list[str], moving: list[Pod]) -> Cluster | Blocker:
        """A fork in which these pods of the node have moved, or the first of them that cannot."""
        trial = WhatIf(cluster)
        unplaced = trial.remove_nodes([node.name, *also], moving, self._appeal)
        if unplaced is None:
            return trial.cluster
        pod, found = unplaced.pods[0], obstacles(unplaced.cycle, trial.cluster.nodes.present)
        if not found:
            return Blocker("fits-nowhere", pod, "fits on no other node: there is none")
        check, rows = found[-1]
        return Blocker("fits-nowhere", pod, f"fits on no other node: {check.summary(rows)}", ("spec", *check.field))

    def _guests(self, cluster: Cluster, *nodes: Node) -> list[Pod]:
        return [pod for node in nodes for pod in cluster.pods.on(cluster.nodes.rows[node.name]) if self._must_move(pod)]
