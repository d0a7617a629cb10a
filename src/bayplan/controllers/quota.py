"""ResourceQuota, for pods. A terminating pod counts until it is gone."""

from collections import Counter
from collections.abc import Iterable, Mapping

from bayplan.cluster.index import Query
from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused
from bayplan.kube.document import Document
from bayplan.kube.policy import SYSTEM_PRIORITIES, QuotaSpec, ResourceQuota, ScopeRequirement
from bayplan.kube.quantity import format_quantity
from bayplan.kube.resources import is_best_effort, pod_total
from bayplan.kube.selectors import EVERYTHING, Requirement

# A quota on one of these makes every container state it.
_MUST_STATE = {"cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory"}
_GKE_SIGN = "resourcequota/kube-system/gcp-critical-pods"  # the server's own setting cannot be read


class Quotas:
    """Running totals. They stay right as long as `charge` and `refund` hear of every pod."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._used: dict[Document, Counter[str]] = {}
        self._covers: dict[PodClass, list[Document]] = {}
        self._costs: dict[PodClass, dict[str, int]] = {}

    def charge(self, cls: PodClass) -> Refused | None:
        """Count one more pod, or say why not."""
        quotas = self.covering(cls)
        for quota in quotas:
            if reason := exceeded(quota, self.used(quota), self._cost(cls), "a pod"):
                return Refused(reason, quota)
        for quota in quotas:
            self._used[quota].update(self._cost(cls))
        return None

    def refund(self, cls: PodClass) -> None:
        for quota in self.covering(cls):
            if quota in self._used:
                self._used[quota].subtract(self._cost(cls))

    def covering(self, cls: PodClass) -> list[Document]:
        if cls not in self._covers:
            self._covers[cls] = _covering(self._cluster, cls)
        return self._covers[cls]

    def _cost(self, cls: PodClass) -> dict[str, int]:
        if cls not in self._costs:
            self._costs[cls] = pod_cost(cls)
        return self._costs[cls]

    def used(self, quota: Document) -> Counter[str]:
        if quota not in self._used:
            self._used[quota] = Counter()
            present = self._cluster.pods.select(Query(frozenset([quota.namespace]), EVERYTHING))
            unrefunded = (old for old, new in self._cluster.journal if old and not new)
            for pod in (*present, *unrefunded):
                if pod.cls.namespace == quota.namespace and _in_scope(_spec(quota), pod.cls):
                    self._used[quota].update(self._cost(pod.cls))
        return self._used[quota]


def refusal(cluster: Cluster, cls: PodClass) -> Refused | None:
    """What quota says of such a pod however much room there is."""
    quotas = _covering(cluster, cls)
    for quota in quotas:
        if reason := _unstated(_spec(quota), cls):
            return Refused(f"quota {quota.name} {reason}", quota)
    name = cls.spec.priority_class_name
    covered = any(scope.scope_name == "PriorityClass" for quota in quotas for scope in _spec(quota).all_scopes)
    if name in SYSTEM_PRIORITIES and not covered and cluster.objects.get("ResourceQuota", _GKE_SIGN):
        return Refused(
            f"GKE admits {name} only in a namespace with a quota for it, and {cls.namespace} has none",
            field=("priorityClassName",),
            help=f"Add a ResourceQuota to the namespace, with a scopeSelector for the PriorityClass {name}.",
        )
    return None


def exceeded(quota: Document, used: Counter[str], cost: Mapping[str, int], subject: str) -> str | None:
    for name, hard in sorted(_spec(quota).hard.items()):
        if cost.get(name) and used[name] + cost[name] > hard:
            allowed, in_use, more = (format_quantity(name, n) for n in (hard, used[name], cost[name]))
            return f"quota {quota.name} has {in_use} of {allowed} {name} in use, and {subject} needs {more}"
    return None


def quotas_in(cluster: Cluster, namespace: str) -> list[Document]:
    return cluster.objects.derived("ResourceQuota", _by_namespace).get(namespace, [])


def pod_cost(cls: PodClass) -> dict[str, int]:
    """What one pod uses of each thing that a quota may limit, in thousandths."""
    requests, limits = pod_total(cls.spec), pod_total(cls.spec, "limits")
    cost = {"pods": 1000, "count/pods": 1000} | {name: n for name, n in requests.items() if "/" not in name}
    cost |= {f"requests.{name}": n for name, n in requests.items()}
    return cost | {f"limits.{name}": n for name, n in limits.items() if "/" not in name}


def _covering(cluster: Cluster, cls: PodClass) -> list[Document]:
    return [quota for quota in quotas_in(cluster, cls.namespace) if _in_scope(_spec(quota), cls)]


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
    return all(_meets(scope, cls) for scope in spec.all_scopes)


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
