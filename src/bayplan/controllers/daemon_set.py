"""DaemonSet: one pod on each node that should have one."""

import weakref
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from bayplan.cluster.memory import Slot
from bayplan.cluster.nodes import Mask, resized
from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.controllers.manager import Manager
from bayplan.kube.meta import scaled
from bayplan.kube.pod import PodSpec
from bayplan.kube.taints import NOT_READY, UNREACHABLE, UNSCHEDULABLE, Toleration
from bayplan.scheduler.plugins import node_affinity, taint_toleration

_PRESSURES = tuple(f"node.kubernetes.io/{name}-pressure" for name in ("disk", "memory", "pid"))
_NO_NETWORK = "node.kubernetes.io/network-unavailable"

_DAEMONS: Slot[dict[str, "_Daemons"]] = Slot()  # by workload


class Placement(NamedTuple):
    should_run: Mask
    may_stay: Mask  # a NoSchedule taint keeps new pods off, but removes none


def with_daemon_tolerations(spec: PodSpec) -> PodSpec:
    return replace(spec, tolerations=_with_added(spec.tolerations, spec.host_network))


@lru_cache(maxsize=256)
def _with_added(tolerations: tuple[Toleration, ...], host_network: bool) -> tuple[Toleration, ...]:
    barring = (*_PRESSURES, UNSCHEDULABLE, *([_NO_NETWORK] if host_network else []))
    added = [Toleration(key, "Exists", effect="NoExecute") for key in (NOT_READY, UNREACHABLE)]
    added += [Toleration(key, "Exists", effect="NoSchedule") for key in barring]
    own = [t for t in tolerations if replace(t, toleration_seconds=None) not in added]
    return (*own, *added)


def without_required_nodes(spec: PodSpec) -> PodSpec:
    """The controller swaps the required node affinity for one node's name, which here is the pod's target."""
    affinity = spec.affinity
    return replace(spec, affinity=replace(affinity, node_affinity=replace(affinity.node_affinity, required=None)))


def placement(cluster: Cluster, workload: Workload) -> Placement:
    nodes, spec = cluster.nodes, with_daemon_tolerations(workload.spec.template.spec)
    chosen = node_affinity.selected(nodes, spec) & ~nodes.only(workload.absent_from)
    if spec.node_name:
        chosen &= nodes.only([spec.node_name])
    evicting = taint_toleration.untolerated_count(nodes, spec.tolerations, "NoExecute")
    return Placement(chosen & taint_toleration.tolerated(nodes, spec.tolerations), chosen & (evicting == 0))


def sync(manager: Manager, workload: Workload, changed: Sequence[Pod]) -> None:
    workload, _ = manager.with_newest(workload)
    known = manager.memos.setdefault(_DAEMONS, {})
    daemons = known.get(workload.ref)
    if daemons is None or daemons.workload is not workload:
        daemons = known[workload.ref] = _Daemons(manager, workload)
    daemons.sync(changed)


class _Daemons:
    """Kept between syncs, so that rolling thousands of nodes one by one does not revisit them all each time."""

    def __init__(self, manager: Manager, workload: Workload) -> None:
        self.manager: Manager = weakref.proxy(manager)  # it holds this, and a cycle would keep the whole fork alive
        self.workload, self.cluster = workload, manager.cluster
        _, self.newest = manager.with_newest(workload)
        self.rolls = workload.spec.update_strategy.type != "OnDelete"
        self.outdated: deque[str] = deque()  # nodes that run the old template well, awaiting their turn
        self.strays: deque[str] = deque()  # the same, where a taint lets no new pod surge in
        self.held_up = False
        self._follow_nodes()
        # By node. One that is in order gets its entry only when something happens there, which for most is never.
        self.pods: dict[str, list[Pod]] = {}
        amiss, self._in_order = self._survey()
        for pod in amiss:
            if pod.row >= 0 or not pod.node:  # a pod on a node that the input lacks is left alone
                self.pods.setdefault(pod.node or pod.target, []).append(pod)
        # The nodes where something is under way or amiss.
        lacking = self.nodes.names(self.where.should_run & ~self._in_order)
        self.busy = dict.fromkeys(name for name in lacking if name not in self.pods) | dict.fromkeys(self.pods)

    def _survey(self) -> tuple[list[Pod], Mask]:
        """A node is in order if its only pod is new, available and may stay. Returns the other pods, and those nodes.

        Every what-if that changes a node starts here, so it looks at no pod that is in order.
        """
        cluster, ref = self.cluster, self.workload.ref
        counts = cluster.daemons.on_each_node(ref)
        in_order = (counts == 1) & (cluster.daemons.ready_on_each_node(ref, self.newest.hash) == 1)
        unsound = [pod for pod in cluster.pods.unbound.values() if pod.cls.owner == ref]
        if self.workload.spec.min_ready_seconds:
            unsound += [pod for pod in cluster.pods.of(ref) if not self._available(pod)]
        in_order &= self.where.may_stay & ~self.nodes.only(pod.node or pod.target for pod in unsound)
        rows = np.flatnonzero((counts > 0) & ~in_order).tolist()
        unsound += [pod for row in rows for pod in cluster.pods.on(row) if pod.cls.owner == ref]
        by_id = {pod.id: pod for pod in unsound}
        return [by_id[number] for number in sorted(by_id)], in_order

    def _follow_nodes(self) -> None:
        self.nodes, self.where = self.cluster.nodes, placement(self.cluster, self.workload)
        rolling, count = self.workload.spec.update_strategy.rolling_update, int(self.where.should_run.sum())
        self.surge = scaled(rolling.max_surge or 0, count, round_up=True) if self.rolls else 0
        self.window = self.surge or max(scaled(rolling.max_unavailable or 1, count, round_up=True), 1)

    def should_run(self, name: str) -> bool:
        return name in self.nodes.rows and bool(self.where.should_run[self.nodes.rows[name]])

    def may_stay(self, name: str) -> bool:
        return name in self.nodes.rows and bool(self.where.may_stay[self.nodes.rows[name]])

    def _has_had_pod(self, pod: Pod) -> bool:
        """Whether this pod's node is one that is looked after."""
        return (pod.node or pod.target) in self.pods or (0 <= pod.row < len(self._in_order) and self._in_order[pod.row])

    def sync(self, changed: Sequence[Pod]) -> None:
        if self.nodes is not self.cluster.nodes:
            before = self.where
            self._follow_nodes()
            for was, now in zip(before, self.where, strict=True):
                rows = np.flatnonzero(resized(was, len(now)) != now).tolist()
                self.busy |= dict.fromkeys(self.nodes[row].name for row in rows)
        self.busy |= dict.fromkeys(pod.node or pod.target for pod in changed if self._has_had_pod(pod))
        for name in filter(self._lacks_pod, self.busy):
            self._create(name)
        # Upstream's sync ends at a pod that it cannot create, before it gets to the rollout.
        self.held_up = self.workload.ref in self.cluster.not_created
        in_flight = sum(map(self._tend, list(self.busy)))
        if self.held_up:
            return
        self._retire_strays()
        while self.outdated and in_flight < self.window:
            name = self.outdated.popleft()
            if name not in self.busy and (old := self._old_pod(name)):
                self._replace(name, old)
                in_flight += 1

    def _lacks_pod(self, name: str) -> bool:
        """Only a surge does not wait for a terminating pod to go."""
        return self.should_run(name) and not (self._live(name) if self.surge else self._any(name))

    def _tend(self, name: str) -> bool:
        """Do what one node needs. Returns whether it takes up a place in the rollout's window."""
        pods = self._live(name)
        if not self.may_stay(name):
            for pod in pods:
                self.cluster.delete(pod)
            del self.busy[name]
            return not self.surge and bool(self._any(name))
        if self._lacks_pod(name):
            return not self.surge
        new, old = [p for p in pods if self._is_new(p)], [p for p in pods if not self._is_new(p)]
        if new and old and self.surge:
            if self._available(new[0]) or not old[0].ready:
                self.cluster.delete(old[0])
            return not self._available(new[0])
        for extra in sorted(pods, key=lambda pod: (not pod.node, pod.created))[1:]:
            self.cluster.delete(extra)
        return self._tend_one(name, next(iter(self._live(name)), None))

    def _tend_one(self, name: str, pod: Pod | None) -> bool:
        if pod is None:
            if not self._any(name):
                del self.busy[name]
            return not self.surge and name in self.busy
        outdated = self.rolls and not self._is_new(pod)
        stray = bool(self.surge) and not self.should_run(name)
        if self._available(pod):
            del self.busy[name]
            if outdated:
                (self.strays if stray else self.outdated).append(name)
            return False
        if outdated and not self.held_up:  # it serves nobody, so it need not wait its turn
            if stray:
                self.cluster.delete(pod)
                return False
            self._replace(name, pod)
        return outdated or not self.surge

    def _retire_strays(self) -> None:
        """A surge cannot replace these old pods. It removes them while the available ones outnumber its nodes."""
        if not self.strays:
            return
        spare = sum(map(self._available, self.cluster.pods.of(self.workload.ref))) - int(self.where.should_run.sum())
        while self.strays and spare > 0:
            name = self.strays.popleft()
            if not self.should_run(name) and (old := self._old_pod(name)):
                self.cluster.delete(old)
                spare -= 1

    def _replace(self, name: str, old: Pod) -> None:
        self.busy[name] = None
        if self.surge:
            self._create(name)
        if not self.surge or (not old.ready and len(self._live(name)) > 1):
            self.cluster.delete(old)

    def _create(self, name: str) -> None:
        spec = without_required_nodes(with_daemon_tolerations(self.newest.template.spec))
        cls = self.manager.pod_class(self.workload, self.newest, spec)
        if pod := self.manager.create(self.workload, cls, target=name):
            self._any(name).append(pod)

    def _any(self, name: str) -> list[Pod]:
        if name not in self.pods:
            there = self.cluster.pods.on(self.nodes.rows.get(name, -1))
            self.pods[name] = [pod for pod in there if pod.cls.owner == self.workload.ref and pod.node]
        self.pods[name] = list(self.cluster.pods.still_there(self.pods[name]))
        return self.pods[name]

    def _live(self, name: str) -> list[Pod]:
        return [pod for pod in self._any(name) if not pod.terminating]

    def _old_pod(self, name: str) -> Pod | None:
        pods = self._live(name)
        return pods[0] if pods and not self._is_new(pods[0]) else None

    def _is_new(self, pod: Pod) -> bool:
        return pod.cls.revision == self.newest.hash

    def _available(self, pod: Pod) -> bool:
        return pod.available(self.cluster.now, self.workload.spec.min_ready_seconds)
