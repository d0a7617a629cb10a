"""NodeResourcesBalancedAllocation: favour nodes whose resources would be used in like proportions."""

import numpy as np

from bayplan.cluster.nodes import Ints
from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.kube.scheduler_config import CPU_AND_MEMORY, PluginArgs
from bayplan.scheduler.framework import MAX_SCORE, Rows, Scorer
from bayplan.scheduler.plugins.node_resources_fit import ALWAYS_SCORED, offer_of


class BalancedAllocation(Scorer):
    per_node = True

    def __init__(self, cluster: Cluster, cls: PodClass, names: list[str]) -> None:
        self._resources = [
            (offer_of(cluster.nodes, name), cluster.requested(name), cls.usage.get(name, 0))
            for name in names
            if name in ALWAYS_SCORED or name in cls.requests
        ]
        self._two_everywhere = [offer.everywhere for offer, _, _ in self._resources] == [True, True]

    def scores_after(self, rows: Rows, pods: Ints | int) -> Ints:
        shares, capacities = [], []
        for offer, requested, amount in self._resources:
            capacity = offer.capacity[rows]
            capacities.append(capacity)
            used = np.minimum(requested[rows] + amount * (pods + 1), capacity)
            shares.append(used / (capacity if offer.everywhere else np.maximum(capacity, 1)))
        if self._two_everywhere:
            deviation = np.abs(shares[0] - shares[1]) * 0.5
        else:
            deviation = _deviation(np.array(shares), np.array(capacities) > 0)
        scores: Ints = ((1 - deviation) * MAX_SCORE).astype(np.int64)
        return scores


def scorer(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Scorer | None:
    names = [resource.name for resource in args.resources or CPU_AND_MEMORY]
    return BalancedAllocation(cluster, cls, names) if any(name in cls.requests for name in names) else None


def _deviation(shares: np.ndarray, offered: np.ndarray) -> np.ndarray:
    """The standard deviation over the resources that each node has. Two take upstream's shortcut, for its rounding."""
    count = offered.sum(axis=0)
    mean = shares.sum(axis=0) / np.maximum(count, 1)
    general = np.sqrt(((shares - mean) ** 2 * offered).sum(axis=0) / np.maximum(count, 1))
    spread = shares.max(axis=0) - np.where(offered, shares, 1).min(axis=0)
    deviation: np.ndarray = np.where(count == 2, spread / 2, general)
    return deviation
