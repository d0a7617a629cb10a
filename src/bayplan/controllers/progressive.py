"""A rollout in stages, such as a canary or a blue-green one. Each pause between them is taken as promoted."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from bayplan.cluster.pods import Pod
from bayplan.cluster.translation import RESTARTED, Stage
from bayplan.cluster.workloads import Workload
from bayplan.controllers.deployment import ReplicaSet, Rollout
from bayplan.controllers.manager import Manager
from bayplan.kube.affinity import PodAffinityTerm, PreferredPodTerm
from bayplan.kube.node import HOSTNAME
from bayplan.kube.pod import PodTemplate
from bayplan.kube.selectors import LabelSelector


def sync(manager: Manager, workload: Workload, changed: Sequence[Pod]) -> None:
    rollout = _StagedRollout(manager, workload)
    rollout.run()
    saved = manager.cluster.workloads[workload.ref]
    settled = rollout.new.revision.hash if rollout.new and not rollout.old else saved.settled_hash
    manager.cluster.workloads[workload.ref] = dataclasses.replace(saved, settled_hash=settled, peak=rollout.peak)


class _StagedRollout(Rollout):
    def __init__(self, manager: Manager, workload: Workload) -> None:
        super().__init__(manager, workload)
        assert workload.translation is not None
        self.translation, self.peak = workload.translation, workload.peak
        stable = next((each for each in self.sets if each.revision.hash == workload.settled_hash), None)
        self.stable = None if stable is self.new else stable
        self.restarting = self.stable is not None and _is_restart(self.stable.revision.template, self.spec.template)

    def advance(self) -> bool:
        before = [each.replicas for each in self.sets]
        if self.spec.paused:
            self._scale()
        elif self.restarting:  # a restart evicts pods, and adds none
            self._approach(Stage(self.spec.replicas, 0), surge=0, unavailable=max(self.unavailable, 1))
        elif self.translation.keeps_stable:
            self._switch(self._stage())
        else:
            self._approach(self._stage(), self.surge, self.unavailable)
        if self.old:
            self.peak = max(self.peak, self.total)
        return before != [each.replicas for each in self.sets]

    def _made_new(self) -> ReplicaSet:
        is_made, new = self.new is not None, super()._made_new()
        weight = self.translation.avoids_stable
        if not is_made and self.stable and weight is not None and not self.restarting:
            stable = LabelSelector({self.workload.traits.hash_label: self.stable.revision.hash})
            new.revision = dataclasses.replace(new.revision, template=_avoiding(new.revision.template, stable, weight))
        return new

    def _stage(self) -> Stage:
        """The first that has not been reached. With no stable revision to compare with, there are no stops."""
        new, stages = self._made_new(), self.translation.stages
        if self.stable is None or not stages:
            return Stage(self.spec.replicas, 0)
        ahead = (each for each in stages if new.available < each.new or self.stable.replicas > each.stable)
        return next(ahead, stages[-1])

    def _switch(self, stage: Stage) -> None:
        new = self._made_new()
        for each in self.old:
            if each is not self.stable:
                self._resize(each, 0)
        self._resize(new, stage.new)
        if self.stable and new.available >= stage.new:
            self._resize(self.stable, stage.stable)
        elif self.stable and self.stable.sized_for and self.stable.sized_for[0] != self.spec.replicas:
            self._resize(self.stable, self.spec.replicas)

    def _approach(self, stage: Stage, surge: int, unavailable: int) -> None:
        new, replicas = self._made_new(), self.spec.replicas
        grown = min(stage.new, new.replicas + max(replicas + surge - self.total, 0))
        if grown > new.replicas or new.replicas > replicas:
            self._resize(new, grown)
            return
        spare = sum(each.available for each in self.sets) - (replicas - unavailable)
        for each in sorted(self.old, key=lambda each: each is self.stable):
            least = stage.stable if each is self.stable else 0
            # An abandoned revision's unready pods go at no cost.
            free = 0 if each is self.stable else each.replicas - each.available
            excess = max(self.total - replicas - surge, 0)
            removed = min(each.replicas - least, max(free + max(spare, 0), excess))
            if removed > 0:
                self._resize(each, each.replicas - removed)
                spare -= removed - free


def _is_restart(stable: PodTemplate, new: PodTemplate) -> bool:
    stamp = new.metadata.annotations.get(RESTARTED)
    same_images = [each.image for each in stable.spec.containers] == [each.image for each in new.spec.containers]
    return stamp != stable.metadata.annotations.get(RESTARTED) and same_images


def _avoiding(template: PodTemplate, stable: LabelSelector, weight: int) -> PodTemplate:
    term, affinity = PodAffinityTerm(label_selector=stable, topology_key=HOSTNAME), template.spec.affinity
    apart = affinity.pod_anti_affinity
    if weight:
        apart = replace(apart, preferred=(*apart.preferred, PreferredPodTerm(weight, term)))
    else:
        apart = replace(apart, required=(*apart.required, term))
    return replace(template, spec=replace(template.spec, affinity=replace(affinity, pod_anti_affinity=apart)))
