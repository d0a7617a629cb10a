"""Which underused nodes an autoscaler can remove, and what keeps the others. Nothing is removed."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.kube.node import Node
from bayplan.kube.pod import MIRROR
from bayplan.platforms.autoscalers import node_pools
from bayplan.platforms.autoscalers.blockers import ClusterAutoscalerRules, Rules
from bayplan.platforms.autoscalers.groups import managed_groups
from bayplan.platforms.autoscalers.records import Blocker
from bayplan.platforms.autoscalers.settings import NAME, Settings, find_settings
from bayplan.scheduler.diagnosis import obstacles
from bayplan.simulation.hooks import Hooks
from bayplan.simulation.what_if import WhatIf

# Each trial costs a pass over all nodes. Upstream, too, looks at only some candidates at a time.
MOST_NODES_TRIED = 100
_GPU = "nvidia.com/gpu"
_UNDERUSED = 0.5


class Use(NamedTuple):
    share: float  # of the allocatable that is requested
    resource: str


class Candidate(NamedTuple):
    node: Node
    use: Use
    group: str
    underused: bool = True  # Karpenter also tries fuller nodes, but it is no news when those stay


class Kept(NamedTuple):
    node: Node
    use: Use
    blockers: list[Blocker]


@dataclass
class Review:
    """One autoscaler's verdicts. The removable nodes can all go together."""

    autoscaler: str
    removable: list[str] = field(default_factory=list)
    kept: list[Kept] = field(default_factory=list)
    staying: dict[str, list[str]] = field(default_factory=dict)  # by a reason that is no pod's doing
    unknown_minimum: list[str] = field(default_factory=list)  # groups that would shrink

    def stays(self, candidate: Candidate, reason: str) -> None:
        if candidate.underused:
            self.staying.setdefault(reason, []).append(candidate.node.name)


def reviews(cluster: Cluster, hooks: Hooks, spared: Collection[str] = ()) -> Iterator[Review]:
    """`spared` are nodes too new to be looked at."""
    settings = find_settings(cluster)
    if settings and settings.switch("scale-down-enabled", default=True):
        yield _by_cluster_autoscaler(cluster, hooks, settings, spared)
    if pools := [pool for pool in node_pools.node_pools(cluster) if pool.document and pool.spec.replicas is None]:
        yield _by_karpenter(cluster, pools, spared)


def _by_cluster_autoscaler(cluster: Cluster, hooks: Hooks, settings: Settings, spared: Collection[str]) -> Review:
    groups, _ = managed_groups(cluster, hooks, settings)
    usual, of_gpu = (settings.number(f"scale-down-{kind}utilization-threshold", _UNDERUSED) for kind in ("", "gpu-"))
    ignored = [settings.switch(f"ignore-{kind}-utilization", default=False) for kind in ("daemonsets", "mirror-pods")]
    review, candidates = Review(NAME), []
    for group in groups:
        if group.min_size == group.max_size == len(group.nodes):
            continue
        for node in _reviewable(group.nodes, spared):
            use = _use(cluster, node, *ignored)
            threshold = of_gpu if use.resource == _GPU else usual
            if use.share < threshold or (use.share == threshold and settings.minor >= 35):
                candidates.append(Candidate(node, use, group.name))
    minimums = {group.name: (len(group.nodes), group.min_size or 0) for group in groups}
    shrunk = _Shrinking(cluster, ClusterAutoscalerRules(cluster, settings), review, minimums).try_all(candidates)
    review.unknown_minimum = [group.name for group in groups if group.min_size is None and shrunk[group.name]]
    return review


def _by_karpenter(cluster: Cluster, pools: list[node_pools.NodePool], spared: Collection[str]) -> Review:
    review, rules, candidates, minimums = Review(node_pools.NAME), Rules(cluster), [], {}
    for pool in pools:
        members = pool.members(cluster)
        minimums[pool.name] = (len(members), 0)
        for node in _reviewable(members, spared):
            use = _use(cluster, node)
            candidate = Candidate(node, use, pool.name, use.share < _UNDERUSED)
            busy = any(map(rules.must_move, cluster.pods.on(cluster.nodes.rows[node.name])))
            if setting := pool.spec.disruption.forbids("Underutilized" if busy else "Empty"):
                review.stays(candidate, f"NodePool {pool.name} has {setting}")
            else:
                candidates.append(candidate)
    _Shrinking(cluster, rules, review, minimums).try_all(candidates)
    return review


def _reviewable(nodes: list[Node], spared: Collection[str]) -> list[Node]:
    return [node for node in nodes if node.readiness == "True" and node.name not in spared]


def _use(cluster: Cluster, node: Node, without_daemons: bool = False, without_mirrors: bool = False) -> Use:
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

    return use(_GPU) if node.allocatable.get(_GPU) else max(use("cpu"), use("memory"), key=lambda each: each.share)


class _Shrinking:
    """Takes nodes out of a fork, emptiest first, so that no room is promised twice."""

    def __init__(self, cluster: Cluster, rules: Rules, review: Review, minimums: dict[str, tuple[int, int]]) -> None:
        self._given = self._cluster = cluster
        self._rules, self._review, self._minimums = rules, review, minimums
        self._removed: Counter[str] = Counter()
        self._empty: list[str] = []  # removable, and yet to be taken out of the fork
        self._trials = 0
        # Pods go to the nodes that are likeliest to stay.
        self._appeal: NDArray[np.float64] = np.full(len(cluster.nodes), 2.0)

    def try_all(self, candidates: list[Candidate]) -> Counter[str]:
        """Returns how many nodes each group loses."""
        free = []
        for candidate in candidates:
            size, least = self._minimums[candidate.group]
            if size > least and (blockers := list(self._rules.blockers(candidate.node))):
                self._keep(candidate, blockers)
            else:
                free.append(candidate)
                self._appeal[self._given.nodes.rows[candidate.node.name]] = min(candidate.use.share, 1)
        for candidate in sorted(
            free, key=lambda c: (bool(self._guests(self._given, c.node)), c.use.share, c.node.name)
        ):
            self._try(candidate)
        return self._removed

    def _try(self, candidate: Candidate) -> None:
        review, node = self._review, candidate.node
        size, least = self._minimums[candidate.group]
        if size - self._removed[candidate.group] <= least:
            return review.stays(candidate, f"group {candidate.group} may not go below {least:,}")
        if not self._guests(self._cluster, node):
            self._empty.append(node.name)
        elif self._trials == MOST_NODES_TRIED:
            return review.stays(candidate, f"not tried, as only the {MOST_NODES_TRIED} emptiest nodes are")
        else:
            self._trials += 1
            result = self._without(self._cluster, node, self._empty)
            if isinstance(result, Blocker):
                alone = self._without(self._given, node, []) if review.removable else result
                if isinstance(alone, Blocker):
                    return self._keep(candidate, [alone])
                return review.stays(candidate, "the room is needed once the others have gone")
            self._cluster, self._empty = result, []
        review.removable.append(node.name)
        self._removed[candidate.group] += 1
        return None

    def _keep(self, candidate: Candidate, blockers: list[Blocker]) -> None:
        if candidate.underused:
            self._review.kept.append(Kept(candidate.node, candidate.use, blockers))

    def _without(self, cluster: Cluster, node: Node, also: list[str]) -> Cluster | Blocker:
        """A fork in which the node's pods have moved, or the first of them that cannot."""
        trial = WhatIf(cluster)
        unplaced = trial.remove_nodes([node.name, *also], self._guests(cluster, node), self._appeal)
        if unplaced is None:
            return trial.cluster
        pod, found = unplaced.pods[0], obstacles(unplaced.cycle, trial.cluster.nodes.present)
        if not found:
            return Blocker("fits-nowhere", pod, "fits on no other node: there is none")
        check, rows = found[-1]
        return Blocker("fits-nowhere", pod, f"fits on no other node: {check.summary(rows)}", ("spec", *check.field))

    def _guests(self, cluster: Cluster, node: Node) -> list[Pod]:
        return list(filter(self._rules.must_move, cluster.pods.on(cluster.nodes.rows[node.name])))
