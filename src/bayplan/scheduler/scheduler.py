"""The scheduler's main loop: take pods from the queue, and bind, preempt for or park each."""

from collections import Counter
from collections.abc import Callable
from random import Random
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from bayplan.cluster.attachments import attachments
from bayplan.cluster.nodes import Ints
from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.scheduler import batch
from bayplan.scheduler.cycle import Cycle
from bayplan.scheduler.diagnosis import weighted_scores
from bayplan.scheduler.plugins import volume_binding
from bayplan.scheduler.preemption import Preemptor
from bayplan.scheduler.profile import KUBELET, Profile, profiles
from bayplan.scheduler.queue import Queue

# Hears of each choice just before the binding: the pod, its cycle, the rows that were scored and the winner.
Observer = Callable[[Pod, Cycle, Ints, int], None]

_MOST_PREEMPTIONS = 10  # by one pod. Upstream has no limit, and can go on for ever.


class Preemption(NamedTuple):
    pod: Pod
    node: str
    victims: list[Pod]


def profile_for(cluster: Cluster, cls: PodClass) -> Profile | None:
    """None for a pod of another scheduler."""
    return KUBELET if cls.spec.node_name else profiles(cluster).get(cls.spec.scheduler_name)


class Scheduler:
    def __init__(self, cluster: Cluster, rng: Random, observer: Observer | None = None) -> None:
        self.cluster, self.rng, self.observer = cluster, rng, observer
        self.queue = Queue()
        self.may_preempt = True
        self.preemptions: list[Preemption] = []
        self.endless: dict[str, Preemption] = {}  # by workload: the last try of a pod that was made to give up
        self.preemptor = Preemptor(cluster, rng)
        self._waits: Counter[int] = Counter()  # by pod: how often it has waited for its victims to go
        self._nominated: dict[int, Pod] = {}
        self._doomed: dict[int, Pod] = {}
        self._start = rng.randrange(max(len(cluster.nodes.rows), 1))

    def run(self, after_run: Callable[[int], None] = lambda pods: None) -> None:
        """Try every pod in the queue once."""
        self.preemptor.forget_budgets()
        self._requeue_nominated()
        for pods in self.queue.take():
            profile = profile_for(self.cluster, pods[0].cls)
            if profile is not None and not pods[0].cls.spec.scheduling_gates:
                self._place_run(pods, profile)
            after_run(len(pods))
        # Upstream evicts in the background, so the pods next in line still count the victims towards their spread.
        for victim in self._doomed.values():
            self.cluster.delete(victim)
        self._doomed.clear()

    def _place_run(self, pods: list[Pod], profile: Profile) -> None:
        cluster = self.cluster
        cycle = None
        hopeless = False
        if not pods[0].cls.claims:
            pods, cycle = self._bind_together(pods, profile)
        for queued in pods:
            pod = cluster.pods.unbound.get(queued.id)
            if pod is None:
                continue
            nominated = pod.row
            if nominated >= 0:
                pod, cycle, hopeless = self._release(pod), None, False
                self._waits[pod.id] += 1
            cycle = cycle or Cycle(cluster, pod.cls, profile)
            if not hopeless and self._bind(pod, cycle, nominated):
                cycle = cycle if cycle.reusable else None
            elif not hopeless and self._preempt(pod, cycle):
                cycle = None
            else:
                self.queue.park(pod, cycle)
                # Nothing changed, so the rest of the run would fail alike, unless each has its own node.
                hopeless = not pod.target

    def _bind_together(self, queued: list[Pod], profile: Profile) -> tuple[list[Pod], Cycle | None]:
        """Choose nodes for a run of plain pods, then bind them all. Returns those left, and a cycle for them if any."""
        cluster = self.cluster
        pods = [cluster.pods.unbound[pod.id] for pod in queued if pod.id in cluster.pods.unbound]
        if not pods or any(pod.target or pod.row >= 0 for pod in pods):
            return queued, None
        cycle = Cycle(cluster, pods[0].cls, profile)
        if not batch.possible(cycle):
            return queued, cycle
        start = self._start
        rows, missed, self._start = batch.choose(cycle, len(pods), start, self.rng)
        bound = cluster.bound(pods, rows, missed)
        if self.observer is None:
            cluster.swap_alike(pods[: len(bound)], bound)
            return pods[len(bound) :], None
        cycle = Cycle(cluster, pods[0].cls, profile)  # so that it sees everything as it was at each choice
        for pod, new in zip(pods, bound, strict=False):
            scored, start = cycle.sample(start)
            self.observer(pod, cycle, scored, new.row)
            cluster.swap(pod, new)
            cycle.placed(new.row)
        return pods[len(bound) :], cycle

    def _bind(self, pod: Pod, cycle: Cycle, nominated: int) -> bool:
        cluster = self.cluster
        only = cluster.nodes.rows.get(pod.target, -1) if pod.target else nominated
        if only >= 0 and cycle.feasible[only]:
            row, missed = only, ""
            if self.observer:
                self.observer(pod, cycle, cluster.nodes.only([cluster.nodes[row].name]).nonzero()[0], row)
        elif pod.target:
            return False
        else:
            rows, self._start = cycle.sample(self._start)
            if not len(rows):
                return False
            row = cycle.pick(rows, self.rng)
            missed = cycle.missed_preference(rows, row)
            if pod.cls.claims:
                self._note_chance(pod, cycle, len(rows))
            if self.observer:
                self.observer(pod, cycle, rows, row)
        if pod.cls.claims:
            volume_binding.reserve(cluster, pod.cls, row)
        cluster.bind(pod, row, missed)
        cycle.placed(row)
        return True

    def _note_chance(self, pod: Pod, cycle: Cycle, sampled: int) -> None:
        """Remember when only a tie or the sample decides whether a pod goes to the node that has its volume."""
        for claim, holders in attachments(self.cluster, pod):
            if all(holder.terminating for holder in holders):
                continue
            rows = np.flatnonzero(cycle.feasible)
            totals = sum(weighted_scores(cycle, rows).values(), np.zeros_like(rows))
            best = rows[totals == totals.max()]
            if holders[0].row in best and (len(best) > 1 or sampled < len(rows)):
                self.cluster.by_chance[pod.id] = (pod.cls.owner, claim)

    def _preempt(self, pod: Pod, cycle: Cycle) -> bool:
        cluster = self.cluster
        best = self.preemptor.best(pod, cycle) if self.may_preempt else []
        if not best:
            return False
        if self._waits[pod.id] >= _MOST_PREEMPTIONS:
            if pod.cls.owner not in self.endless:
                self.endless[pod.cls.owner] = next(p for p in reversed(self.preemptions) if p.pod.id == pod.id)
            return False
        row, victims = best[self.rng.randrange(len(best))]()
        for victim in victims:
            if not victim.node:  # it was only nominated
                self.queue.add(self._release(victim))
        evicted = [each for each in victims if each.node and not each.terminating and each.id not in self._doomed]
        self._doomed |= {victim.id: victim for victim in evicted}
        self.preemptions.append(Preemption(pod, cluster.nodes[row].name, evicted))
        # Holding the room from now on stands in for upstream's second filter pass over nominated pods.
        self._nominated[pod.id] = replace(pod, row=row)
        cluster.swap(pod, self._nominated[pod.id])
        return True

    def _requeue_nominated(self) -> None:
        for number in list(self._nominated):
            pod = self.cluster.pods.unbound.get(number)
            if pod is None or not self._victims_remain(pod):
                del self._nominated[number]
                if pod is not None:
                    self.queue.add(pod)

    def _victims_remain(self, pod: Pod) -> bool:
        return any(p.terminating and p.cls.priority < pod.cls.priority for p in self.cluster.pods.on(pod.row))

    def _release(self, pod: Pod) -> Pod:
        self._nominated.pop(pod.id, None)
        released = replace(pod, row=-1)
        self.cluster.swap(pod, released)
        return released
