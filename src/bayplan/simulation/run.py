"""One step of a simulation: controllers react, the scheduler binds, time passes, until nothing is left to happen."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import groupby
from operator import attrgetter
from random import Random
from typing import Protocol, runtime_checkable

import numpy as np
from msgspec.structs import replace

from bayplan.cluster import configuration
from bayplan.cluster.memory import Memory
from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster, PodChange
from bayplan.controllers import kubelet, node_lifecycle, volumes
from bayplan.controllers.manager import Manager
from bayplan.controllers.registry import CONTROLLERS
from bayplan.scheduler.scheduler import Observer, Scheduler, profile_for
from bayplan.simulation import static_pods
from bayplan.simulation.clock import Agenda
from bayplan.simulation.hooks import Hooks, PodMutator, Validator
from bayplan.simulation.log import Log

# Pods start much sooner than they stop, so a rollout's new pods meet the old ones still on their nodes.
START_SECONDS = 1
STOP_SECONDS = 30
_MOST_RECONCILIATIONS = 1000
_OWNER = attrgetter("cls.owner")
_KIND_ORDER = {kind: rank for rank, kind in enumerate(CONTROLLERS)}


class Run:
    """Changes the cluster that it is given. Fork that first to keep the original."""

    def __init__(
        self,
        cluster: Cluster,
        hooks: Hooks,
        seed: int = 0,
        *,
        observer: Observer | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self.cluster, self.hooks, self.seed = cluster, hooks, seed
        self.rng = Random(f"{seed}/{cluster.now}")
        self.scheduler = Scheduler(cluster, self.rng, observer)
        self.log = Log(preemptions=self.scheduler.preemptions, endless=self.scheduler.endless)
        self.memos = Memory()  # platforms' working notes
        self.later: list[Callable[[], object]] = []  # platforms' work for when the change has been applied
        self.pods_to_come = 0  # that the step will yet move, for the progress shown
        self._progress, self._tried = progress, 0
        self._agenda = Agenda()
        self._dirty: dict[str, list[Pod]] = {}
        self._worth_retrying: set[str] = set()  # namespaces where a refused pod may now be admitted
        self._ready: dict[str, int] = {}
        self._evictions: Counter[str] = Counter()
        self._known_nodes = cluster.nodes
        self._reconciling = False
        self._adopt_objects()

    def start(self) -> None:
        """Take up a freshly loaded cluster: every workload is looked at, and what was under way goes on."""
        cluster = self.cluster
        cluster.journal.clear()
        for pod in list(cluster.pods):
            if pod.terminating:
                self._agenda.at(cluster.now + STOP_SECONDS).vanishing.append(pod)
            elif not pod.ready:
                kubelet.hold_seen(cluster, pod)
        self._watch_taints(np.flatnonzero(node_lifecycle.evicting(cluster)).tolist())
        self.touch(cluster.workloads)
        self.objects_changed()

    @property
    def pinned_hooks(self) -> Hooks:
        """For a what-if of this moment that changes no object, and so need not ask again who is present."""
        return self.hooks.pinned_to(self._active)

    def touch(self, refs: Iterable[str]) -> None:
        """Have these workloads' controllers look again."""
        for ref in refs:
            self._dirty.setdefault(ref, [])

    def objects_changed(self) -> None:
        """Call after changing anything in `cluster.objects`. Changes to nodes and pods are noticed unasked."""
        self._react()
        self.cluster.admitted.clear()
        self._adopt_objects()
        self._tell_watchers()
        volumes.bind_claims(self.cluster, self.rng)
        configuration.read_changes(self.cluster, self.log.diffs.values())
        kubelet.retry(self.cluster)
        self.touch(self.cluster.not_created)
        self._retry_pending()

    def settle(self, *, reconcile: bool = True) -> None:
        """Run until nothing is left to happen. Inside a platform's `reconcile`, platforms are not asked again."""
        self._run_out()
        if self._reconciling or not reconcile:
            return
        self._reconciling = True
        for _ in range(_MOST_RECONCILIATIONS):
            acted = next((each for each in self._active.all(Reconciler) if each.reconcile(self)), None)
            if acted is None:
                break
            self._run_out()
        else:
            self.log.looping["cluster"] = f"{type(acted).__name__} keeps changing it"
        self._reconciling = False

    def respond(self) -> None:
        """Let the controllers and the scheduler act on what has changed, before any time passes."""
        if not self._tried:  # pods left pending by an earlier step
            self._retry_pending()
        unfinished: list[str] = []
        while True:
            self._react()
            if self._dirty:
                unfinished += self._sync_workloads()
                continue
            self.scheduler.run(self._count_tried)
            if not self.cluster.journal and not unfinished:
                return
            self.touch(unfinished)
            unfinished.clear()

    def _adopt_objects(self) -> None:
        self._active = self.hooks.present(self.cluster)
        self._listeners, self._placers = self._active.all(PodListener), self._active.all(PodPlacer)
        mutators = [each.mutate for each in self._active.all(PodMutator)]
        self.manager = Manager(self.cluster, self.rng, mutators, [each.validate for each in self.hooks.all(Validator)])

    def _tell_watchers(self) -> None:
        for watcher in self._active.all(ClusterWatcher):
            watcher.cluster_changed(self)

    def _retry_pending(self) -> None:
        self.scheduler.queue.retry_all()
        self._enqueue([pod for pod in self.cluster.pods.unbound.values() if pod.row < 0])

    def _run_out(self) -> None:
        self.respond()
        while self._agenda or self._worth_retrying:
            if self._agenda:
                self._advance()
            else:
                self._retry_refused()
            self.respond()

    def _retry_refused(self) -> None:
        """A controller that was refused is in backoff, so it gets only what the others have left."""
        namespaces, self._worth_retrying = self._worth_retrying, set()
        self.touch(ref for ref in self.cluster.not_created if ref.split("/")[1] in namespaces)

    def _count_tried(self, pods: int) -> None:
        self._tried += pods
        if self._progress:
            self._progress(self._tried, self._tried + len(self.cluster.pods.unbound) + self.pods_to_come)

    def _sync_workloads(self) -> list[str]:
        """Returns those that wait for the scheduler."""
        cluster = self.cluster
        dirty, self._dirty = self._dirty, {}
        workloads = [w for ref in sorted(dirty) if (w := cluster.workloads.get(ref)) and not w.traits.bare]
        if self.seed:  # which controller gets there first is a race; seed 0 takes them by name
            self.rng.shuffle(workloads)
        for workload in sorted(workloads, key=lambda workload: _KIND_ORDER[workload.traits.like]):
            cluster.not_created.pop(workload.ref, None)
            CONTROLLERS[workload.traits.like](self.manager, workload, dirty[workload.ref])
        unfinished, self.manager.unfinished = self.manager.unfinished, []
        return unfinished

    def _advance(self) -> None:
        cluster = self.cluster
        cluster.now, due = self._agenda.pop()
        down = node_lifecycle.down(cluster).data  # quicker than NumPy, one cell at a time
        starting = cluster.pods.still_there({pod.id: pod for pod in due.starting}.values())
        kubelet.start(cluster, (p for p in starting if p.running and not down[p.row] and p.ready_since is None))
        if due.starting:
            self._worth_retrying.update(ref.split("/")[1] for ref, why in cluster.not_created.items() if why.transient)
        for pod in cluster.pods.still_there(due.available):
            self._dirty.setdefault(pod.cls.owner, []).append(pod)
        for pod in cluster.pods.still_there(due.evicted):
            self._evict_for_taint(pod)
        for pod in cluster.pods.still_there(due.vanishing):
            if pod.row < 0 or not down[pod.row] or node_lifecycle.out_of_service(cluster.nodes[pod.row]):
                cluster.swap(pod, None)
            else:  # it stays, but no longer counts towards spread, as the scheduler's periodic retry finds
                self.scheduler.queue.pod_moved()

    def _evict_for_taint(self, pod: Pod) -> None:
        node, owner = self.cluster.nodes[pod.row], pod.cls.owner
        if pod.terminating or owner in self.log.looping or node_lifecycle.toleration_seconds(pod, node) is None:
            return
        self._evictions[owner] += 1
        if self._evictions[owner] > 10 + 5 * len(self.cluster.pods.of(owner)):
            self.log.looping[owner] = f"its pods tolerate a NoExecute taint of {node.name} only for a while, and return"
        else:
            self.cluster.delete(pod)

    def _react(self) -> None:
        """Tell everyone concerned of each change to nodes and pods, until that leads to no more."""
        cluster = self.cluster
        while cluster.journal or cluster.nodes is not self._known_nodes:
            if cluster.nodes is not self._known_nodes:
                self._nodes_changed()
            changes, cluster.journal = cluster.journal, []
            self._track_readiness(changes)
            self._pods_changed(changes)

    def _nodes_changed(self) -> None:
        self._tell_watchers()
        cluster, before = self.cluster, self._known_nodes
        nodes = self._known_nodes = cluster.nodes
        static_pods.follow_nodes(cluster, len(before))
        self.touch(workload.ref for workload in cluster.workloads.per_node())
        self.scheduler.queue.retry_all()
        troubled = np.flatnonzero(node_lifecycle.evicting(cluster) & nodes.present).tolist()
        self._watch_taints([row for row in troubled if row >= len(before) or before[row] is not nodes[row]])

    def _watch_taints(self, rows: list[int]) -> None:
        cluster = self.cluster
        for row in rows:
            for pod in list(cluster.pods.on(row)):
                if pod.terminating:
                    self._agenda.at(cluster.now + STOP_SECONDS).vanishing.append(pod)
                elif pod.node:
                    self._watch_taint(pod)
                if pod.ready and cluster.nodes[row].readiness == "Unknown":
                    cluster.swap(pod, replace(pod, ready_since=None))

    def _watch_taint(self, pod: Pod) -> None:
        seconds = node_lifecycle.toleration_seconds(pod, self.cluster.nodes[pod.row])
        if seconds is not None and not pod.static:
            self._agenda.at(self.cluster.now + seconds).evicted.append(pod)

    def _pods_changed(self, changes: list[PodChange]) -> None:
        created: list[Pod] = []
        bound: list[Pod] = []
        gone: list[Pod] = []
        readied: list[Pod] = []  # or made unready
        for old, new in changes:
            if old is None:
                assert new is not None
                created.append(new)
            elif new is None:
                gone.append(old)
            elif new.node != old.node:
                bound.append(new)
            elif new.ready_since != old.ready_since and new.terminating == old.terminating:
                readied.append(new)
            else:
                self._readiness_changed(readied)  # to keep the order of events
                readied = []
                self._pod_updated(old, new)
        self._readiness_changed(readied)
        self.log.created.update(map(_OWNER, created))
        self.log.touched |= dict.fromkeys(map(_OWNER, created + bound))
        self._enqueue(created)
        self._pods_bound(bound)
        self._pods_gone(gone)
        if bound or gone:
            for listener in self._listeners:
                listener.pods_changed(self, list(self.cluster.pods.still_there(bound)), gone)

    def _enqueue(self, pods: list[Pod]) -> None:
        self.scheduler.queue.add(*pods)
        if self._placers and (foreign := [pod for pod in pods if profile_for(self.cluster, pod.cls) is None]):
            for placer in self._placers:
                placer.place(self, [pod for pod in self.cluster.pods.still_there(foreign) if pod.pending])

    def _pods_bound(self, pods: list[Pod]) -> None:
        if not pods:
            return
        self.scheduler.queue.pod_moved()
        self._agenda.at(self.cluster.now + START_SECONDS).starting += pods
        evicting = node_lifecycle.evicting(self.cluster)
        if not evicting.any():
            return
        for pod in pods:
            if evicting[pod.row]:
                self._watch_taint(pod)

    def _pods_gone(self, pods: list[Pod]) -> None:
        cluster, queue = self.cluster, self.scheduler.queue
        for pod in pods:
            self._changed(pod)
            self.log.deleted[pod.cls.owner] += not pod.terminating
            self.manager.pod_gone(pod)
            if pod.row >= 0:
                queue.pod_left(pod.row)
            if not pod.node:
                queue.discard(pod)
        if cluster.held and any(pod.cls.claims for pod in pods):
            kubelet.retry(cluster)
        if cluster.not_created:
            self._worth_retrying.update(pod.cls.namespace for pod in pods)

    def _readiness_changed(self, pods: list[Pod]) -> None:
        for owner, group in groupby(pods, key=_OWNER):
            alike = list(group)
            self._dirty.setdefault(owner, []).extend(alike)
            self.log.touched[owner] = None
            workload = self.cluster.workloads.get(owner)
            if workload and workload.spec.min_ready_seconds:
                self._agenda.at(self.cluster.now + workload.spec.min_ready_seconds).available += alike

    def _pod_updated(self, old: Pod, new: Pod) -> None:
        now = self.cluster.now
        if new.terminating != old.terminating:
            self._changed(new)
            self.log.deleted[new.cls.owner] += 1
            self._agenda.at(now + STOP_SECONDS).vanishing.append(new)
        elif old.cannot_start and not new.cannot_start:
            self._agenda.at(now + START_SECONDS).starting.append(new)
        elif new.row < 0 <= old.row:  # it lost its nomination
            self.scheduler.queue.pod_left(old.row)

    def _changed(self, pod: Pod) -> None:
        self._dirty.setdefault(pod.cls.owner, []).append(pod)
        self.log.touched[pod.cls.owner] = None

    def _track_readiness(self, changes: list[PodChange]) -> None:
        """Count a workload's ready pods when it first loses one, and keep that count up from then on."""
        losers: dict[str, None] = {}
        for old, new in changes:
            if old is None or (old.ready_since is None and not self._ready):  # most changes, while nothing is lost
                continue
            was, now = old.ready, new is not None and new.ready
            if was != now:
                owner = old.cls.owner
                if owner in self._ready:
                    self._ready[owner] += 1 if now else -1
                if was:
                    losers[owner] = None
        for owner in losers:
            if owner not in self._ready:
                self._ready[owner] = self.cluster.ready_pods(owner)
            self.log.lowest_ready[owner] = min(self._ready[owner], self.log.lowest_ready.get(owner, self._ready[owner]))


@runtime_checkable
class PodPlacer(Protocol):
    def place(self, run: Run, pods: list[Pod]) -> None:
        """Be offered the new pending pods that belong to no scheduler that bayplan knows."""

    def explain(self, cluster: Cluster, pod: Pod) -> str | None:
        """Why such a pod is still pending; None if it is not this platform's."""


@runtime_checkable
class PodListener(Protocol):
    def pods_changed(self, run: Run, bound: list[Pod], gone: list[Pod]) -> None:
        """Hear of bindings before those pods start, so as to set `cannot_start` or a deletion cost; and of exits."""


@runtime_checkable
class ClusterWatcher(Protocol):
    def cluster_changed(self, run: Run) -> None:
        """Hear that nodes or objects have changed, before any pod is placed on them. It may update nodes."""


@runtime_checkable
class Reconciler(Protocol):
    def reconcile(self, run: Run) -> bool:
        """Act when all else has settled, as an autoscaler does. Returns whether it changed anything."""
