"""ResourceQuota, for storage and for counts of objects other than pods."""

from collections import Counter
from collections.abc import Mapping

from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused, Workload
from bayplan.controllers.quota import exceeded, quotas_in
from bayplan.controllers.validating.pod_object import template_in
from bayplan.kube.defaults import template_digest
from bayplan.kube.document import Document
from bayplan.kube.kinds import regular_plural
from bayplan.kube.meta import value_at
from bayplan.kube.policy import ResourceQuota
from bayplan.kube.storage import Claim

REPLICA_SETS = "count/replicasets.apps"
_ONE = 1000  # quantities are in thousandths
_SHORT_NAMES = (
    "configmaps",
    "persistentvolumeclaims",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
)


def limits_objects(name: str) -> bool:
    counted = name.startswith(("count/", "services.")) and name != "count/pods"
    return counted or name.rpartition("/")[2] in ("requests.storage", *_SHORT_NAMES)


def of_object(cluster: Cluster, new: Document, old: Document | None = None) -> Refused | None:
    """An update pays for what it adds."""
    if new.kind == "Pod" or not _quotas(cluster, new.namespace):
        return None
    more = _cost(cluster, new) - (_cost(cluster, old) if old else Counter())
    refused = _refusal(cluster, new.namespace, more, f"{new.kind.partition('.')[0]} {new.name}")
    # Only controllers' claims have no source, and those are surely new.
    if refused and old is None and new.source and cluster.unseen_usage.get((new.namespace, _count_name(new))):
        cluster.note(new.ref, f"assumed to exist, though it is not in the input; if it is new, {refused.reason}")
        return None
    return refused


def of_replica_set(cluster: Cluster, workload: Workload) -> Refused | None:
    """The one for a Deployment's present template. Going back to an earlier template needs none."""
    if not _quotas(cluster, workload.namespace) or workload.digest in _retired(cluster, workload):
        return None
    return _refusal(cluster, workload.namespace, {REPLICA_SETS: _ONE}, "its new ReplicaSet")


def used(cluster: Cluster, namespace: str) -> Counter[str]:
    total = Counter({name: n for (where, name), n in cluster.unseen_usage.items() if where == namespace})
    for document in cluster.objects:
        if document.namespace == namespace:
            total.update(_cost(cluster, document))
    for workload in cluster.workloads.values():
        if workload.namespace == namespace and workload.document:
            total.update(_cost(cluster, workload.document))
        if workload.namespace == namespace and workload.kind == "Deployment":
            total[REPLICA_SETS] += _ONE * _replica_sets(cluster, workload)
    return total


def unseen_usage(cluster: Cluster) -> dict[tuple[str, str], int]:
    """What the quotas' statuses count and the input does not show."""
    unseen: dict[tuple[str, str], int] = {}
    for quota in cluster.objects.all("ResourceQuota"):
        reported = {name: n for name, n in quota.view(ResourceQuota).status.used.items() if limits_objects(name)}
        if reported:
            more = Counter(reported) - used(cluster, quota.namespace)
            unseen |= {(quota.namespace, name): n for name, n in more.items()}
            unseen |= {(quota.namespace, f"count/{name}"): more[name] for name in _SHORT_NAMES if name in more}
    return unseen


def _quotas(cluster: Cluster, namespace: str) -> list[Document]:
    specs = {quota: quota.view(ResourceQuota).spec for quota in quotas_in(cluster, namespace)}
    return [quota for quota, spec in specs.items() if not spec.all_scopes and any(map(limits_objects, spec.hard))]


def _refusal(cluster: Cluster, namespace: str, cost: Mapping[str, int], subject: str) -> Refused | None:
    limiting = [each for each in _quotas(cluster, namespace) if cost.keys() & each.view(ResourceQuota).spec.hard.keys()]
    for quota in limiting:
        if reason := exceeded(quota, used(cluster, namespace), cost, subject):
            return Refused(reason, quota, help="Raise the quota, or delete what is no longer needed.", cost=cost)
    return None


def _count_name(document: Document) -> str:
    group = document.api_version.rpartition("/")[0]
    return f"count/{regular_plural(document.kind)}.{group}".removesuffix(".")


def _cost(cluster: Cluster, document: Document) -> Counter[str]:
    name = _count_name(document)
    cost = Counter({name: _ONE})
    if (short := name.removeprefix("count/")) in _SHORT_NAMES:
        cost[short] = _ONE
    if isinstance(claim := document.obj, Claim):
        cost["requests.storage"] = claim.size
        prefix = f"{cluster.storage.class_name(claim)}.storageclass.storage.k8s.io/"
        cost.update({f"{prefix}requests.storage": claim.size, f"{prefix}persistentvolumeclaims": _ONE})
    elif document.kind == "Service":
        spec = document.data.get("spec") or {}
        balanced = spec.get("type") == "LoadBalancer"
        cost["services.loadbalancers"] = _ONE if balanced else 0
        if spec.get("type") == "NodePort" or (balanced and spec.get("allocateLoadBalancerNodePorts") is not False):
            cost["services.nodeports"] = _ONE * len(spec.get("ports") or ())
    return cost


def _replica_sets(cluster: Cluster, workload: Workload) -> int:
    limit = value_at(workload.document.data, ("spec", "revisionHistoryLimit")) if workload.document else None
    history = _retired(cluster, workload) - {revision.digest for revision in workload.revisions}
    return len(workload.revisions) + min(len(history), 10 if limit is None else limit)


def _retired(cluster: Cluster, workload: Workload) -> set[str]:
    return {template_digest(template_in(each) or {}) for each in cluster.retired.get(workload.ref, ())}
