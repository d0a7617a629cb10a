"""How well a workload's pods meet its preferred node affinity."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from bayplan.cluster.nodes import Ints
from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.findings.context import Context
from bayplan.kube.affinity import PREFERRED
from bayplan.results.words import listed
from bayplan.scheduler.plugins.node_affinity import preference

FIELD = ("affinity", "nodeAffinity", PREFERRED)


class Preference(NamedTuple):
    workload: Workload
    weights: Ints  # by node row
    pods: list[Pod]  # those that are running

    @property
    def wording(self) -> str:
        terms = self.workload.spec.template.spec.affinity.node_affinity.preferred
        return listed(str(term.preference) for term in sorted(terms, key=lambda term: -term.weight))

    @property
    def pod_weights(self) -> list[int]:
        return [int(self.weights[pod.row]) for pod in self.pods]


class Loss(NamedTuple):
    """Pods that ran on better nodes than some that run now."""

    misplaced: int
    had: int  # on nodes as good as the best that lost a pod
    has: int


def preferences(context: Context) -> Iterator[Preference]:
    return filter(None, (preference_of(context.cluster, workload) for workload, _ in context.workloads()))


def preference_of(cluster: Cluster, workload: Workload) -> Preference | None:
    terms = workload.spec.template.spec.affinity.node_affinity.preferred
    if not terms or workload.traits.per_node:
        return None
    pods = [pod for pod in cluster.pods.of(workload.ref) if pod.running and pod.row >= 0]
    return Preference(workload, preference(cluster.nodes, terms), pods) if pods else None


def loss(before: list[int], after: list[int]) -> Loss | None:
    """Compare the weights of the nodes that a workload's pods were on, and are on."""
    removed = sorted((Counter(before) - Counter(after)).elements(), reverse=True)
    misplaced = sum(gone > stays for gone, stays in zip(removed, sorted(after), strict=False))
    if not misplaced:
        return None
    return Loss(misplaced, *(sum(weight >= removed[0] for weight in weights) for weights in (before, after)))
