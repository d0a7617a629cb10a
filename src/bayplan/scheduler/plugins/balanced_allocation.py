"""NodeResourcesBalancedAllocation: favour nodes whose resources would be used in like proportions."""

import numpy as np

from bayplan.cluster.nodes import Ints
from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.kube.scheduler_config import CPU_AND_MEMORY, PluginArgs
from bayplan.scheduler.framework import MAX_SCORE, Scorer
from bayplan.scheduler.kernel.rules import Kind, Resource, Score
from bayplan.scheduler.plugins.node_resources_fit import ALWAYS_SCORED


class BalancedAllocation(Scorer):
    def __init__(self, cluster: Cluster, cls: PodClass, names: list[str]) -> None:
        self._resources = [_resource(cluster, cls, n) for n in names if n in ALWAYS_SCORED or n in cls.requests]

    def scores(self, rows: Ints) -> Ints:
        capacity = np.array([resource.capacity[rows] for resource in self._resources])
        used = np.array([resource.requested[rows] + resource.amount for resource in self._resources])
        deviation = _deviation(np.minimum(used, capacity) / np.maximum(capacity, 1), capacity > 0)
        scores: Ints = ((1 - deviation) * MAX_SCORE).astype(np.int64)
        return scores

    def for_kernel(self) -> Score:
        return Score(Kind.BALANCED_ALLOCATION, resources=self._resources)


def scorer(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Scorer | None:
    names = [resource.name for resource in args.resources or CPU_AND_MEMORY]
    return BalancedAllocation(cluster, cls, names) if cls.requests.keys() & names else None


def _resource(cluster: Cluster, cls: PodClass, name: str) -> Resource:
    amount = cls.usage.get(name, 0)
    return Resource(cluster.nodes.allocatable(name), cluster.requested(name), amount, amount)


def _deviation(shares: np.ndarray, offered: np.ndarray) -> np.ndarray:
    """The standard deviation over the resources that each node has. Two take upstream's shortcut, for its rounding."""
    count = offered.sum(axis=0)
    mean = shares.sum(axis=0) / np.maximum(count, 1)
    general = np.sqrt(((shares - mean) ** 2 * offered).sum(axis=0) / np.maximum(count, 1))
    spread = shares.max(axis=0) - np.where(offered, shares, 1).min(axis=0)
    deviation: np.ndarray = np.where(count == 2, spread / 2, general)
    return deviation
