"""NodeResourcesFit: room for the pod's requests, and a score for how much would be left."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from bayplan.cluster.nodes import LARGEST_AMOUNT, Ints, Mask
from bayplan.cluster.pods import SCORED, PodClass
from bayplan.cluster.state import Cluster
from bayplan.kube.meta import FieldPath
from bayplan.kube.quantity import format_units
from bayplan.kube.scheduler_config import CPU_AND_MEMORY, PluginArgs, ShapePoint
from bayplan.scheduler.framework import MAX_SCORE, Check, Limit, Scorer
from bayplan.scheduler.kernel.rules import Kind, NodeLimit, Resource, Score

# These count in a score even for a pod that does not ask for them.
ALWAYS_SCORED = ("cpu", "memory", "ephemeral-storage")
_STRATEGIES = {
    "LeastAllocated": Kind.LEAST_ALLOCATED,
    "MostAllocated": Kind.MOST_ALLOCATED,
    "RequestedToCapacityRatio": Kind.REQUESTED_TO_CAPACITY_RATIO,
}


class ResourceFit(Limit):
    def __init__(self, cluster: Cluster, cls: PodClass, resource: str, amount: int) -> None:
        self.key = self.resource = resource
        self.amount = min(amount, LARGEST_AMOUNT + 1)
        self.reason = "Too many pods" if resource == "pods" else f"Insufficient {resource}"
        self._cls = cls
        self._allocatable = cluster.nodes.allocatable(resource)
        self._free = self._allocatable - cluster.requested(resource)
        self.ok = self._free >= self.amount

    @property
    def field(self) -> FieldPath:  # type: ignore[override]
        return _field_of(self._cls, self.resource)

    def placed(self, row: int) -> bool:
        self._free[row] = free = self._free.item(row) - self.amount
        if free >= self.amount:
            return False
        self.ok[row] = False
        return True

    def for_kernel(self) -> NodeLimit:
        return NodeLimit(self._free, self.amount)

    def slack(self) -> Ints:
        return self._free - self.amount

    def load(self, other: PodClass) -> int:
        return other.usage.get(self.resource, 0)

    def curable(self) -> Mask | bool:
        return self.resource == "pods" or self._allocatable >= self.amount

    def explain(self, row: int) -> str:
        return self._describe(row, "")

    def summary(self, rows: Ints) -> str:
        alike = self._free[rows].min() == self._free[rows].max()
        return self._describe(int(rows[self._free[rows].argmax()]), "" if alike else "at most ")

    def _describe(self, row: int, hedge: str) -> str:
        total, free = int(self._allocatable[row]), max(int(self._free[row]), 0)
        if self.resource == "pods":
            return f"no pod slot is free (max-pods {total})"
        wanted, left, short = (format_units(self.resource, n) for n in (self.amount, free, self.amount - free))
        if not total:
            return f"no {self.resource} (needs {wanted})"
        return f"{short} {self.resource} short (needs {wanted}, {hedge}{left} free)"


class Allocation(Scorer):
    def __init__(self, cluster: Cluster, cls: PodClass, args: PluginArgs) -> None:
        strategy = args.scoring_strategy
        requests = cls.scored_requests
        self._kind = _STRATEGIES[strategy.type]
        self._shape = strategy.requested_to_capacity_ratio.shape
        self._resources = [
            Resource(
                cluster.nodes.allocatable(resource.name),
                cluster.requested(SCORED.get(resource.name, resource.name)),
                min(requests.get(resource.name, 0), LARGEST_AMOUNT),
                cls.usage.get(SCORED.get(resource.name, resource.name), 0),
                resource.weight or 1,
            )
            for resource in strategy.resources or CPU_AND_MEMORY
            if resource.name in ALWAYS_SCORED or resource.name in requests
        ]

    def scores(self, rows: Ints) -> Ints:
        total: Ints = np.zeros(len(rows), np.int64)
        weights: Ints | int = 0
        for resource in self._resources:
            capacity = resource.capacity[rows]
            used = np.minimum(resource.requested[rows] + resource.amount, capacity)
            score = (capacity - used if self._kind is Kind.LEAST_ALLOCATED else used) * MAX_SCORE
            score //= np.maximum(capacity, 1)
            counts = capacity > 0  # a resource that a node lacks is left out of its score
            if self._kind is Kind.REQUESTED_TO_CAPACITY_RATIO:
                score = _curve(self._shape)[score] * counts
                counts = score > 0
            total += score * resource.weight
            weights = weights + counts * resource.weight
        if self._kind is Kind.REQUESTED_TO_CAPACITY_RATIO:  # the only strategy that rounds to nearest
            total += weights // 2
        total //= np.maximum(weights, 1)
        return total

    def for_kernel(self) -> Score:
        return Score(self._kind, _curve(self._shape), self._resources)


def checks(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Iterator[Check]:
    yield ResourceFit(cluster, cls, "pods", 1)
    for resource, amount in cls.requests.items():
        group, extended, _ = resource.partition("/")
        if not (extended and (resource in args.ignored_resources or group in args.ignored_resource_groups)):
            yield ResourceFit(cluster, cls, resource, amount)


def scorer(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Scorer:
    return Allocation(cluster, cls, args)


@cache
def _curve(shape: tuple[ShapePoint, ...]) -> Ints:
    """The score for each whole percentage of use. Shapes are written on a scale of 10; steps round towards zero."""

    def at(use: int) -> int:
        index = next((i for i, point in enumerate(shape) if use <= point.utilization), len(shape))
        if index in (0, len(shape)):
            return shape[max(index - 1, 0)].score * 10
        a, b = shape[index - 1], shape[index]
        return a.score * 10 + int((b.score - a.score) * 10 * (use - a.utilization) / (b.utilization - a.utilization))

    return np.array([at(use) if shape else 0 for use in range(101)], np.int64)


def _field_of(cls: PodClass, resource: str) -> FieldPath:
    """The largest request, which is the one most worth a look."""
    if resource in cls.spec.resources.requests:
        return ("resources", "requests", resource)
    amounts = [container.resources.requests.get(resource, 0) for container in cls.spec.containers]
    return ("containers", amounts.index(max(amounts)), "resources", "requests", resource) if any(amounts) else ()
