"""The kinds that bayplan reads, and references such as `deployment/default/web`."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from bayplan.kube import admission, node, pod, policy, storage, workloads
from bayplan.kube.meta import Object, OwnerReference
from bayplan.kube.scheduler_config import SchedulerConfiguration


class Kind(NamedTuple):
    name: str
    api_version: str
    type: type[Object]
    namespaced: bool
    plural: str
    short: str = ""


def regular_plural(kind: str) -> str:
    name = kind.partition(".")[0].lower()
    if name.endswith("y") and name[-2:-1] not in "aeiou":
        return f"{name[:-1]}ies"
    return f"{name}es" if name.endswith("s") else f"{name}s"


KINDS = {
    kind.name: kind
    for kind in (
        Kind("Namespace", "v1", Object, False, "namespaces", "ns"),
        Kind("Node", "v1", node.Node, False, "nodes", "no"),
        Kind("Pod", "v1", pod.PodObject, True, "pods", "po"),
        Kind("Event", "v1", pod.Event, True, "events", "ev"),
        Kind("Service", "v1", workloads.Service, True, "services", "svc"),
        Kind("ServiceAccount", "v1", Object, True, "serviceaccounts", "sa"),
        Kind("LimitRange", "v1", policy.LimitRange, True, "limitranges", "limits"),
        Kind("ResourceQuota", "v1", policy.ResourceQuota, True, "resourcequotas", "quota"),
        Kind("PersistentVolume", "v1", storage.PersistentVolume, False, "persistentvolumes", "pv"),
        Kind("PersistentVolumeClaim", "v1", storage.Claim, True, "persistentvolumeclaims", "pvc"),
        Kind("Deployment", "apps/v1", workloads.WorkloadObject, True, "deployments", "deploy"),
        Kind("ReplicaSet", "apps/v1", workloads.WorkloadObject, True, "replicasets", "rs"),
        Kind("DaemonSet", "apps/v1", workloads.WorkloadObject, True, "daemonsets", "ds"),
        Kind("StatefulSet", "apps/v1", workloads.WorkloadObject, True, "statefulsets", "sts"),
        Kind("Job", "batch/v1", workloads.WorkloadObject, True, "jobs"),
        Kind("PodDisruptionBudget", "policy/v1", policy.PodDisruptionBudget, True, "poddisruptionbudgets", "pdb"),
        Kind("PriorityClass", "scheduling.k8s.io/v1", policy.PriorityClass, False, "priorityclasses", "pc"),
        Kind("RuntimeClass", "node.k8s.io/v1", policy.RuntimeClass, False, "runtimeclasses"),
        Kind("StorageClass", "storage.k8s.io/v1", storage.StorageClass, False, "storageclasses", "sc"),
        Kind("CSINode", "storage.k8s.io/v1", storage.CsiNode, False, "csinodes"),
        Kind("CSIDriver", "storage.k8s.io/v1", storage.CsiDriver, False, "csidrivers"),
        Kind(
            "HorizontalPodAutoscaler",
            "autoscaling/v2",
            workloads.HorizontalPodAutoscaler,
            True,
            "horizontalpodautoscalers",
            "hpa",
        ),
        *(Kind(name, f"{admission.GROUP}/v1", type_, False, regular_plural(name)) for name, type_ in admission.TYPES),
        Kind("KubeSchedulerConfiguration", "kubescheduler.config.k8s.io/v1", SchedulerConfiguration, False, ""),
        Kind("NodeGroup", "bayplan/v1", node.NodeGroupObject, False, "nodegroups", "ng"),
    )
}
WORKLOAD_KINDS = ("DaemonSet", "StatefulSet", "Deployment", "ReplicaSet", "Job")

_BUILT_IN_GROUPS = {kind.api_version.rpartition("/")[0] for kind in KINDS.values()} | {
    "extensions",
    "events.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "networking.k8s.io",
    "rbac.authorization.k8s.io",
    "resource.k8s.io",
}
_ALIASES = {"cm": "configmap", "cj": "cronjob", "rc": "replicationcontroller"} | {
    alias: kind.name.lower() for kind in KINDS.values() for alias in (kind.plural, kind.short) if alias
}
_CLUSTER_SCOPED = {kind.name.lower() for kind in KINDS.values() if not kind.namespaced} | {
    "ec2nodeclass",
    "nodeclaim",
    "nodeclass",
    "nodepool",
    "mutatingpolicy",
    "apiservice",
    "clusterrole",
    "clusterrolebinding",
    "customresourcedefinition",
    "deviceclass",
    "flowschema",
    "ingressclass",
}


def qualified_kind(api_version: str, kind: str) -> str:
    """`Deployment` for a kind of Kubernetes' own, `Rollout.argoproj.io` for a custom one, so that none clash."""
    group = api_version.rpartition("/")[0]
    return kind if group in _BUILT_IN_GROUPS else f"{kind}.{group}"


def make_ref(kind: str, namespace: str, name: str) -> str:
    kind = kind.partition(".")[0].lower()
    return f"{kind}/{name}" if kind in _CLUSTER_SCOPED else f"{kind}/{namespace or 'default'}/{name}"


class ObjectId(NamedTuple):
    """What tells one object from every other. Make one with `object_id`."""

    kind: str  # with its API group, unless it is built in
    namespace: str
    name: str

    @property
    def ref(self) -> str:
        return make_ref(*self)

    @property
    def qualified_ref(self) -> str:
        """With the API group, as in `statefulset.apps.kruise.io/default/db`."""
        return f"{self.kind.lower()}/{self.ref.partition('/')[2]}"


def object_id(kind: str, namespace: str, name: str) -> ObjectId:
    cluster_scoped = kind.partition(".")[0].lower() in _CLUSTER_SCOPED
    return ObjectId(kind, "" if cluster_scoped else namespace or "default", name)


def referenced(reference: OwnerReference | workloads.ScaleTarget, namespace: str) -> ObjectId:
    return object_id(qualified_kind(reference.api_version, reference.kind), namespace, reference.name)


class Refs:
    """How objects are printed: a custom kind shows its API group only where two would otherwise read alike."""

    def __init__(self, objects: Iterable[ObjectId] = ()) -> None:
        uses = Counter(each.ref for each in set(objects))
        self._shared = {ref for ref, count in uses.items() if count > 1}
        self.owners: dict[str, str] = {}  # for what an operator made, the custom resource's workload that it is part of

    def of(self, target: ObjectId) -> str:
        return target.qualified_ref if target.ref in self._shared else target.ref

    def printed(self, ref: str) -> str:
        """The same, for a reference from `parse_ref`."""
        short = without_group(ref)
        return self.owners.get(ref) or (ref if short in self._shared else short)


def without_group(ref: str) -> str:
    kind, slash, rest = ref.partition("/")
    return f"{kind.partition('.')[0]}/{rest}" if slash else ref


def parse_ref(text: str, namespace: str | None = None) -> str:
    """Turn what a user typed, such as `deploy/web`, into `deployment/default/web`. A custom kind keeps its group."""
    parts = text.split("/")
    if len(parts) not in (2, 3) or not all(parts):
        raise ValueError(f"{text!r} is not a reference; write kind/name or kind/namespace/name, like deploy/web")
    kind, _, group = parts[0].lower().partition(".")
    group = re.sub(r"^v\d\w*(\.|$)", "", group)  # kubectl also takes kind.version.group
    kind = qualified_kind(f"{group}/", _ALIASES.get(kind, kind))
    return ObjectId(kind, parts[1] if len(parts) == 3 else namespace or "", parts[-1]).qualified_ref
