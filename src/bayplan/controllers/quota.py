"""ResourceQuota, for pods. A terminating pod counts until it is gone."""

from collections import Counter
from collections.abc import Iterable

from bayplan.cluster.index import Query
from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused
from bayplan.kube.document import Document
from bayplan.kube.policy import QuotaSpec, ResourceQuota, ScopeRequirement
from bayplan.kube.quantity import format_quantity
from bayplan.kube.resources import is_best_effort, pod_total
from bayplan.kube.selectors import EVERYTHING, Requirement

# A quota on one of these makes every container state it.
_MUST_STATE = {"cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory"}


class Quotas:
    """Running totals. They stay right as long as `charge` and `refund` hear of every pod."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._used: dict[Document, Counter[str]] = {}
        self._covers: dict[PodClass, list[Document]] = {}
        self._costs: dict[PodClass, dict[str, int]] = {}

    def charge(self, cls: PodClass) -> Refused | None:
        """Count one more pod, or say why not."""
        quotas = self._covering(cls)
        for quota in quotas:
            if reason := _unstated(_spec(quota), cls) or self._exceeded(quota, cls):
                return Refused(f"quota {quota.name} {reason}", quota)
        for quota in quotas:
            self._used[quota].update(self._cost(cls))
        return None

    def refund(self, cls: PodClass) -> None:
        for quota in self._covering(cls):
            if quota in self._used:
                self._used[quota].subtract(self._cost(cls))

    def _covering(self, cls: PodClass) -> list[Document]:
        if cls not in self._covers:
            quotas = self._cluster.objects.derived("ResourceQuota", _by_namespace).get(cls.namespace, [])
            self._covers[cls] = [quota for quota in quotas if _in_scope(_spec(quota), cls)]
        return self._covers[cls]

    def _cost(self, cls: PodClass) -> dict[str, int]:
        if cls not in self._costs:
            self._costs[cls] = pod_cost(cls)
        return self._costs[cls]

    def _exceeded(self, quota: Document, cls: PodClass) -> str | None:
        if quota not in self._used:
            self._used[quota] = Counter()
            present = self._cluster.pods.select(Query(frozenset([cls.namespace]), EVERYTHING))
            unrefunded = (old for old, new in self._cluster.journal if old and not new)
            for pod in (*present, *unrefunded):
                if pod.cls.namespace == cls.namespace and _in_scope(_spec(quota), pod.cls):
                    self._used[quota].update(self._cost(pod.cls))
        used, cost = self._used[quota], self._cost(cls)
        for name, hard in sorted(_spec(quota).hard.items()):
            if cost.get(name) and used[name] + cost[name] > hard:
                allowed, in_use, more = (format_quantity(name, n) for n in (hard, used[name], cost[name]))
                return f"has {in_use} of {allowed} {name} in use, and a pod needs {more}"
        return None


def pod_cost(cls: PodClass) -> dict[str, int]:
    """What one pod uses of each thing that a quota may limit, in thousandths."""
    requests, limits = pod_total(cls.spec), pod_total(cls.spec, "limits")
    cost = {"pods": 1000, "count/pods": 1000} | {name: n for name, n in requests.items() if "/" not in name}
    cost |= {f"requests.{name}": n for name, n in requests.items()}
    return cost | {f"limits.{name}": n for name, n in limits.items() if "/" not in name}


def _spec(quota: Document) -> QuotaSpec:
    return quota.view(ResourceQuota).spec


def _unstated(spec: QuotaSpec, cls: PodClass) -> str | None:
    if cls.spec.resources.requests or cls.spec.resources.limits:
        return None
    for name in sorted(_MUST_STATE & spec.hard.keys()):
        side, _, resource = name.rpartition(".")
        for container in cls.spec.containers + cls.spec.init_containers:
            if resource not in getattr(container.resources, side or "requests"):
                return f"makes every container set {side or 'requests'}.{resource}, and {container.name} does not"
    return None


def _in_scope(spec: QuotaSpec, cls: PodClass) -> bool:
    scopes = (*map(ScopeRequirement, spec.scopes), *spec.scope_selector.match_expressions)
    return all(_meets(scope, cls) for scope in scopes)


def _meets(scope: ScopeRequirement, cls: PodClass) -> bool:
    match scope.scope_name:
        case "Terminating" | "NotTerminating":
            return (cls.spec.active_deadline_seconds is not None) == (scope.scope_name == "Terminating")
        case "BestEffort" | "NotBestEffort":
            return is_best_effort(cls.spec) == (scope.scope_name == "BestEffort")
        case "PriorityClass":
            return Requirement("", scope.operator, scope.values).accepts(cls.spec.priority_class_name or None)
        case "CrossNamespacePodAffinity":
            return any(t.namespace_selector is not None or t.namespaces != {cls.namespace} for t in cls.terms)
    return False


def _by_namespace(documents: Iterable[Document]) -> dict[str, list[Document]]:
    quotas: dict[str, list[Document]] = {}
    for document in documents:
        quotas.setdefault(document.namespace, []).append(document)
    return quotas
