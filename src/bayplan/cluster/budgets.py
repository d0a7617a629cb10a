"""PodDisruptionBudgets: which pods they cover, and how many disruptions they allow just now."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from bayplan.cluster.buckets import SelectorIndex
from bayplan.cluster.index import Query
from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.meta import scaled
from bayplan.kube.policy import BudgetSpec, PodDisruptionBudget
from bayplan.kube.selectors import NOTHING, Selector, compile_selector

BUDGET = "PodDisruptionBudget"


class BudgetStatus(NamedTuple):
    healthy: int
    needed: int
    expected: int  # 0 when the disruption controller cannot work it out, which allows nothing

    @property
    def allowed(self) -> int:
        return max(self.healthy - self.needed, 0) if self.expected else 0


def budgets_of(cluster: Cluster, cls: PodClass) -> list[Document]:
    index = cluster.objects.derived(BUDGET, _by_namespace).get(cls.namespace)
    return sorted(index.matching(cls.labels), key=lambda document: document.name) if index else []


def budget_spec(budget: Document) -> BudgetSpec:
    return budget.view(PodDisruptionBudget).spec


def budget_selector(budget: Document) -> Selector:
    selector = compile_selector(budget_spec(budget).selector)
    # Before policy/v1, an empty selector matched no pod.
    return NOTHING if not selector.requirements and budget.api_version == "policy/v1beta1" else selector


def covered_pods(cluster: Cluster, budget: Document) -> list[Pod]:
    return cluster.pods.select(Query(frozenset([budget.namespace]), budget_selector(budget)))


def status_when_ready(cluster: Cluster, budget: Document) -> BudgetStatus:
    """As it would be once its workloads have all their pods ready, and no more than that."""
    by_owner = Counter(pod.cls.owner for pod in covered_pods(cluster, budget) if not pod.terminating)
    healthy = 0
    for ref, pods in by_owner.items():
        owner = cluster.workloads.get(ref)
        healthy += owner.spec.replicas if owner and owner.traits.replicated else pods
    return budget_status(cluster, budget)._replace(healthy=healthy)


def budget_status(cluster: Cluster, budget: Document) -> BudgetStatus:
    spec, pods = budget_spec(budget), covered_pods(cluster, budget)
    healthy = sum(pod.ready for pod in pods)
    if spec.max_unavailable is not None:
        expected = _expected(cluster, pods)
        return BudgetStatus(healthy, max(expected - scaled(spec.max_unavailable, expected, round_up=True), 0), expected)
    if isinstance(spec.min_available, str):
        expected = _expected(cluster, pods)
        return BudgetStatus(healthy, scaled(spec.min_available, expected, round_up=True), expected)
    return BudgetStatus(healthy, spec.min_available or 0, len(pods) if spec.min_available is not None else 0)


def _expected(cluster: Cluster, pods: list[Pod]) -> int:
    """The replicas of the pods' controllers. DaemonSets and Jobs have none to read, which spoils the sum."""
    owners = [cluster.workloads.get(ref) for ref in dict.fromkeys(pod.cls.owner for pod in pods)]
    if any(owner and (owner.traits.per_node or owner.traits.finishes) for owner in owners):
        return 0
    return sum(owner.spec.replicas for owner in owners if owner and not owner.traits.bare)


def _by_namespace(budgets: Iterable[Document]) -> dict[str, SelectorIndex[Document]]:
    indexes: dict[str, SelectorIndex[Document]] = {}
    for budget in budgets:
        indexes.setdefault(budget.namespace, SelectorIndex()).add(budget, budget_selector(budget))
    return indexes
