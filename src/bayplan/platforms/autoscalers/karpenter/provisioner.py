"""Karpenter as a node autoscaler: the nodes that it launches for pending pods."""

from collections.abc import Container, Iterator, Sequence
from functools import cached_property

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.kube.node import INSTANCE_TYPE
from bayplan.platforms.autoscalers.karpenter.api import CAPACITY_TYPE, NAME, POOL_LABEL
from bayplan.platforms.autoscalers.karpenter.controller import unready
from bayplan.platforms.autoscalers.karpenter.diagnosis import Diagnosis
from bayplan.platforms.autoscalers.karpenter.market import Market
from bayplan.platforms.autoscalers.karpenter.pools import NodePool, node_pools
from bayplan.platforms.autoscalers.karpenter.scheduling import Round, markets_of
from bayplan.platforms.autoscalers.records import Hold
from bayplan.platforms.autoscalers.templates import Launch, own_ceiling
from bayplan.platforms.aws import instances
from bayplan.simulation.node_groups import NodeTemplate
from bayplan.simulation.run import Run
from bayplan.simulation.what_if import WhatIf


class Karpenter:
    """Its view of the cluster at one moment."""

    name = NAME

    def __init__(self, run: Run) -> None:
        self.run = run

    def propose(self, pods: list[Pod], skipped: Container[str]) -> list[Launch]:
        pools = [pool for pool in growing_pools(self.run.cluster) if pool.ref not in skipped]
        if not pools:
            return []
        for pool in pools:
            _note_unknown_types(self.run.cluster, pool)
        trial = WhatIf(self.run.cluster, self.run.pinned_hooks)
        batch = Round(trial, markets_of(trial, pools), pods)
        batch.run()
        return launches(pools, batch.templates())

    def explain(self, pod: Pod) -> Iterator[Hold]:
        ceiling = own_ceiling(self.run.cluster)
        if ceiling.used >= ceiling.most:
            yield ceiling.hold()
            return
        diagnosis = self.diagnosis(pod)
        for pool in node_pools(self.run.cluster):
            if hold := unready(self.run.cluster, pool) or diagnosis.hold(pool):
                yield hold

    def diagnosis(self, pod: Pod) -> Diagnosis:
        return Diagnosis(*self._markets, pod)

    @cached_property
    def _markets(self) -> tuple[WhatIf, list[Market]]:
        trial = WhatIf(self.run.cluster, self.run.hooks)
        return trial, markets_of(trial, growing_pools(trial.cluster))


def growing_pools(cluster: Cluster) -> list[NodePool]:
    """A static pool keeps its size, whatever is pending."""
    return [pool for pool in node_pools(cluster) if not pool.is_static and not unready(cluster, pool)]


def launches(pools: Sequence[NodePool], templates: Sequence[NodeTemplate]) -> list[Launch]:
    found = []
    for pool in pools:
        if own := [template for template in templates if template.node.labels[POOL_LABEL] == pool.name]:
            doubt = "" if pool.document else "that NodePool is not in the input, so its limits are unknown"
            found.append(Launch(pool.ref, own, doubt, _estimate(pool, own)))
    return found


def _estimate(pool: NodePool, templates: list[NodeTemplate]) -> str:
    if not pool.class_kind:
        return "types that the pool has"
    capacity_types = {template.node.labels[CAPACITY_TYPE] for template in templates}
    if "reserved" in capacity_types:
        return "the input does not show how much of a reservation is free"
    if "spot" in capacity_types:
        return "the cheapest that fit, by on-demand prices; for spot, EC2 also weighs what it has to spare"
    return "the cheapest that fit, by list prices"


def _note_unknown_types(cluster: Cluster, pool: NodePool) -> None:
    known = instances.catalog(cluster.objects)
    for requirement in pool.requirements:
        if pool.class_kind and (requirement.key, requirement.operator) == (INSTANCE_TYPE, "In"):
            for name in sorted(set(requirement.values) - known.keys()):
                cluster.note(pool.ref, instances.unknown_type(name, known))
