"""The Eviction API: a polite deletion that PodDisruptionBudgets may refuse."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from bayplan.cluster.budgets import BudgetStatus, budget_spec, budget_status, budgets_of
from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.pod import PodObject


class Denial(NamedTuple):
    pod: Pod
    budgets: list[Document]  # more than one is itself the reason
    status: BudgetStatus


def grant_evictions(cluster: Cluster, pods: Iterable[Pod]) -> tuple[list[list[Pod]], list[Denial]]:
    """The pods that the budgets let go at this moment, in the turns in which they go, and the rest.

    Each eviction writes to its budget. Those that conflict retry half a second later, so a budget's pods go one by one.
    """
    turns: defaultdict[int, list[Pod]] = defaultdict(list)
    denials = []
    statuses: dict[Document, BudgetStatus] = {}
    writes: Counter[Document] = Counter()
    for pod in pods:
        budgets = budgets_of(cluster, pod.cls) if _has_started(pod) else []
        if not budgets:
            turns[0].append(pod)
            continue
        budget = budgets[0]
        status = statuses[budget] = statuses.get(budget) or budget_status(cluster, budget)
        free = _goes_free(pod, budget, status)
        if len(budgets) > 1 or not (status.allowed or free):
            denials.append(Denial(pod, budgets, status))
            continue
        statuses[budget] = status._replace(healthy=status.healthy - pod.ready)
        turns[0 if free else writes[budget]].append(pod)
        writes[budget] += not free
    return list(turns.values()), denials


def _has_started(pod: Pod) -> bool:
    """Budgets do not protect a pod whose phase is Pending."""
    seen_waiting = pod.seen is not None and pod.seen.view(PodObject).status.phase == "Pending" and not pod.ready
    return pod.running and not seen_waiting


def _goes_free(pod: Pod, budget: Document, status: BudgetStatus) -> bool:
    """An unready pod may go without using up a disruption, by default only while the budget is met."""
    always = budget_spec(budget).unhealthy_pod_eviction_policy == "AlwaysAllow"
    return not pod.ready and (always or status.healthy >= status.needed > 0)
