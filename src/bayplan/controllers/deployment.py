"""Deployment: move replicas between ReplicaSets, by rolling update or by recreating."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from bayplan.cluster.pods import Pod, count_available
from bayplan.cluster.workloads import Revision, Workload
from bayplan.controllers import object_quota, replica_set
from bayplan.controllers.manager import Manager
from bayplan.kube.meta import scaled
from bayplan.kube.workloads import WorkloadSpec


@dataclass
class ReplicaSet:
    """As it stands during one sync."""

    revision: Revision
    replicas: int
    sized_for: tuple[int, int] | None
    pods: list[Pod]
    available: int = 0


def limits(spec: WorkloadSpec) -> tuple[int, int]:
    """How many pods a rollout may add, and how many may be unavailable."""
    if spec.strategy.type == "Recreate" or not spec.replicas:
        return 0, 0
    rolling = spec.strategy.rolling_update
    surge = scaled("25%" if rolling.max_surge is None else rolling.max_surge, spec.replicas, round_up=True)
    written = "25%" if rolling.max_unavailable is None else rolling.max_unavailable
    unavailable = scaled(written, spec.replicas, round_up=False)
    return surge, min(unavailable if surge or unavailable else 1, spec.replicas)


def sync(manager: Manager, workload: Workload, changed: Sequence[Pod]) -> None:
    revision = _only_revision(workload)
    if revision is None:
        Rollout(manager, workload).run()
        return
    pods = manager.cluster.pods.of(workload.ref)
    own = [pod for pod in pods if not pod.terminating and pod.cls.revision == revision.hash]
    replica_set.resize(manager, workload, revision, own, revision.replicas)


def _only_revision(workload: Workload) -> Revision | None:
    """Between rolling updates, a Deployment leaves everything to its one ReplicaSet."""
    spec = workload.spec
    if len(workload.revisions) != 1 or spec.paused or spec.strategy.type == "Recreate":
        return None
    (revision,) = workload.revisions
    sized = revision.replicas == spec.replicas and (not revision.sized_for or revision.sized_for[0] == spec.replicas)
    return revision if sized and revision.digest == workload.digest else None


class Rollout:
    def __init__(self, manager: Manager, workload: Workload) -> None:
        self.manager, self.workload, self.spec = manager, workload, workload.spec
        self.surge, self.unavailable = limits(self.spec)
        self.sets = [ReplicaSet(revision, revision.replicas, revision.sized_for, []) for revision in workload.revisions]
        self.new = next((s for s in reversed(self.sets) if s.revision.digest == workload.digest), None)
        by_hash = {each.revision.hash: each for each in self.sets}
        for pod in manager.cluster.pods.of(workload.ref):
            if not pod.terminating and pod.cls.revision in by_hash:
                by_hash[pod.cls.revision].pods.append(pod)

    @property
    def old(self) -> list[ReplicaSet]:
        return [each for each in self.sets if each is not self.new and each.replicas]

    @property
    def beginning(self) -> bool:
        return bool(self.old) and not (self.new and self.new.replicas)

    @property
    def total(self) -> int:
        return sum(each.replicas for each in self.sets)

    def run(self) -> None:
        self.reconcile_pods()
        beginning, total = self.beginning, self.total
        while self.advance():
            self.reconcile_pods()
            if beginning and self.total > total:  # these pods are placed before old ones go, which spread can tell
                self.manager.unfinished.append(self.workload.ref)
                break
        self.save()

    def reconcile_pods(self) -> None:
        now, min_ready = self.manager.cluster.now, self.spec.min_ready_seconds
        self.manager.cluster.not_created.pop(self.workload.ref, None)
        for each in self.sets:
            if len(each.pods) != each.replicas:
                each.pods = replica_set.resize(self.manager, self.workload, each.revision, each.pods, each.replicas)
            each.available = count_available(each.pods, now, min_ready)

    def advance(self) -> bool:
        """One decision of the controller. Returns whether it changed any ReplicaSet."""
        before = [(each.replicas, each.sized_for) for each in self.sets]
        rescaled = any(s.replicas and s.sized_for and s.sized_for[0] != self.spec.replicas for s in self.sets)
        if self.spec.paused or rescaled:
            self._scale()
        elif self.spec.strategy.type == "Recreate":
            self._recreate()
        elif self._may_make_new() and not self._grow_new():
            self._shrink_old()
        return before != [(each.replicas, each.sized_for) for each in self.sets]

    def save(self) -> None:
        kept = [each for each in self.sets if each.replicas or each is self.new or each is self.sets[-1]]
        if [(s.replicas, s.sized_for) for s in kept] != [
            (r.replicas, r.sized_for) for r in self.workload.revisions
        ] or any(s.revision is not r for s, r in zip(kept, self.workload.revisions, strict=True)):
            revisions = [dataclasses.replace(s.revision, replicas=s.replicas, sized_for=s.sized_for) for s in kept]
            self.manager.save(self.workload, revisions)
            emptied = (each.revision.origin for each in self.sets if each not in kept)
            retired, ref = self.manager.cluster.retired, self.workload.ref
            retired[ref] = (*retired.get(ref, ()), *filter(None, emptied))

    def _resize(self, each: ReplicaSet, replicas: int) -> None:
        each.replicas, each.sized_for = replicas, (self.spec.replicas, self.spec.replicas + self.surge)

    def _may_make_new(self) -> bool:
        refused = None if self.new else object_quota.of_replica_set(self.manager.cluster, self.workload)
        if refused:
            self.manager.cluster.not_created[self.workload.ref] = refused
        return not refused

    def _made_new(self) -> ReplicaSet:
        if self.new is None:
            digest = self.workload.digest
            self.new = ReplicaSet(
                Revision(digest, digest, self.spec.template, origin=self.workload.document), 0, None, []
            )
            self.sets.append(self.new)
        return self.new

    def _recreate(self) -> None:
        for each in self.old:
            self._resize(each, 0)
        new_hash = self.new.revision.hash if self.new else None
        pods = self.manager.cluster.pods.of(self.workload.ref)
        if all(pod.cls.revision == new_hash for pod in pods) and self._may_make_new():
            self._resize(self._made_new(), self.spec.replicas)

    def _grow_new(self) -> bool:
        new, wanted = self._made_new(), self.spec.replicas
        replicas = min(wanted, new.replicas + max(wanted + self.surge - self.total, 0))
        if replicas == new.replicas:
            return False
        self._resize(new, replicas)
        return True

    def _shrink_old(self) -> None:
        new, needed = self._made_new(), self.spec.replicas - self.unavailable
        spare = self.total - needed - (new.replicas - new.available)
        if spare <= 0:
            return
        for each in self.old:  # unavailable pods go first, as that costs nothing
            if removed := min(spare, each.replicas - each.available):
                self._resize(each, each.replicas - removed)
                spare -= removed
        surplus = sum(each.available for each in self.sets) - needed
        for each in self.old:
            if (removed := min(surplus, each.replicas)) > 0:
                self._resize(each, each.replicas - removed)
                surplus -= removed

    def _scale(self) -> None:
        """A new replica count, which in mid-rollout is shared out in proportion."""
        active, wanted, new = [each for each in self.sets if each.replicas], self.spec.replicas, self.new
        if len(active) <= 1:
            for each in active or ([new] if new else self.sets[-1:]):
                self._resize(each, wanted)
        elif new and new.replicas == new.available == wanted and new.sized_for and new.sized_for[0] == wanted:
            for each in self.old:
                self._resize(each, 0)
        else:
            self._share_out(active)

    def _share_out(self, active: list[ReplicaSet]) -> None:
        allowed, total = self.spec.replicas + self.surge, self.total
        left = allowed - total
        growing = left > 0
        # The largest first; of equals, the newer when growing and the older when shrinking.
        active = sorted(reversed(active) if growing else active, key=lambda each: -each.replicas)
        sizes = []
        for each in active:
            share = (
                int(each.replicas * allowed / (each.sized_for[1] if each.sized_for else total) + 0.5) - each.replicas
            )
            share = (min(share, left) if growing else max(share, left)) if left else 0
            sizes.append(each.replicas + share)
            left -= share
        sizes[0] = max(sizes[0] + left, 0)
        for each, size in zip(active, sizes, strict=True):
            self._resize(each, size)
