"""Admission of a template's pods by the live server itself, which overrules what was worked out offline."""

import dataclasses
import re
from collections.abc import Callable

from msgspec.structs import replace

from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused, Revision, Workload
from bayplan.controllers.admission import sibling_selector
from bayplan.controllers.validating.pod_object import pod_from
from bayplan.kube import dry_run
from bayplan.kube.document import Document
from bayplan.kube.kinds import ObjectId, object_id
from bayplan.kube.meta import Json, value_at
from bayplan.kube.pod import PodObject, PodSpec
from bayplan.kube.quantity import Quantity, parse_quantity
from bayplan.kube.resources import pod_total
from bayplan.results.words import listed

STALE_REFUSAL = "the server refuses its pods now"
_NO_UID = "00000000-0000-0000-0000-000000000000"
_CLASS_FIELDS = {"PriorityClass": "priorityClassName", "RuntimeClass": "runtimeClassName"}


def ask(
    cluster: Cluster, workload: Workload, revision: Revision, spec: PodSpec, offline: Callable[[], PodClass | Refused]
) -> PodClass | Refused:
    """`spec` is the template's, with its controller's additions. Without a usable answer, `offline` stands."""
    assert cluster.server is not None
    pod = _pod(workload, revision)
    if pod is None:
        cluster.note(workload.ref, "the server was not asked about its pods, as their template is not known in full")
        return offline()
    unseen = dry_run.unseen(cluster.server, cluster.objects)
    lagging = [key for key in unseen if _bears_on(cluster, key, pod)]
    answer = cluster.server.create(_without_new(pod, [key for key in lagging if key not in cluster.server.objects]))
    if answer.gap:
        cluster.note(workload.ref, f"the server's admission of its pods is unknown: {answer.gap}")
        return offline()
    if quota := re.search(r"(exceeded|failed) quota: ([\w.-]+)", answer.refusal):
        key = object_id("ResourceQuota", workload.namespace, quota[2])
        if key in unseen or (quota[1] == "exceeded" and cluster.objects.get(key.kind, key.ref)):
            return _past_quota(cluster, offline(), answer.refusal)
    if not lagging:
        if answer.accepted is None:
            return Refused(f"the server says: {answer.refusal}")
        return _class_of(workload, revision, spec, answer.accepted)
    own = offline()  # only this has seen the whole change
    if isinstance(own, Refused):
        return own
    names = listed(f"{key.kind.partition('.')[0]} {key.name}" for key in lagging)
    if answer.accepted is None:
        cluster.note(workload.ref, f"{STALE_REFUSAL}, but has not seen the change to {names}: {answer.refusal}")
        return own
    cluster.note(workload.ref, f"the server accepts its pods, but has not seen the change to {names}")
    if any(key.kind == "LimitRange" for key in lagging):  # its pod has the old defaults
        return own
    cls = _class_of(workload, revision, spec, answer.accepted)
    return _with_classes_of(own.spec, cls) if any(key.kind in _CLASS_FIELDS for key in lagging) else cls


def _pod(workload: Workload, revision: Revision) -> Json | None:
    """What its controller would send."""
    document, traits = workload.document, workload.traits
    if document is None or "." in workload.kind or revision.digest != workload.digest:
        return None
    pod = pod_from(workload, value_at(document.data, traits.template_field) or {}, revision.hash)
    metadata, spec = pod["metadata"], pod["spec"]
    if traits.hash_label:
        metadata["labels"] = (metadata.get("labels") or {}) | {traits.hash_label: revision.hash}
    if traits.bare:
        metadata["generateName"] = f"{metadata.pop('name')}-"  # its name may be in use
    for reference in metadata.get("ownerReferences", ()):
        reference["uid"] = _NO_UID
    if claimed := [each.metadata.name for each in workload.spec.volume_claim_templates]:
        claims = [
            {"name": name, "persistentVolumeClaim": {"claimName": f"{name}-{workload.name}-0"}} for name in claimed
        ]
        spec["volumes"] = claims + [each for each in spec.get("volumes") or () if each.get("name") not in claimed]
    return pod


def _bears_on(cluster: Cluster, key: ObjectId, pod: Json) -> bool:
    namespace, spec = pod["metadata"]["namespace"], pod["spec"]
    if key.kind in cluster.unread:
        return False
    match key.kind:
        case "Namespace":
            return bool(key.name == namespace)
        case "LimitRange":
            return bool(key.namespace == namespace)
        case "ServiceAccount":
            return (key.namespace, key.name) == (
                namespace,
                spec.get("serviceAccountName") or spec.get("serviceAccount"),
            )
        case "PriorityClass" if not spec.get("priorityClassName"):
            assert cluster.server is not None
            versions = (cluster.objects.get(key.kind, key.ref), cluster.server.objects.get(key))
            return any(each and each.data.get("globalDefault") for each in versions)
        case "PriorityClass" | "RuntimeClass":
            return bool(key.name == spec.get(_CLASS_FIELDS[key.kind]))
    return dry_run.is_policy(key.kind)


def _without_new(pod: Json, new: list[ObjectId]) -> Json:
    """The server would refuse a pod that names an account or a class which the change has yet to create."""
    kinds = {key.kind for key in new}
    dropped = {field for kind, field in _CLASS_FIELDS.items() if kind in kinds}
    if "ServiceAccount" in kinds:
        dropped |= {"serviceAccountName", "serviceAccount"}
    return pod | {"spec": {field: value for field, value in pod["spec"].items() if field not in dropped}}


def _past_quota(cluster: Cluster, offline: PodClass | Refused, refusal: str) -> PodClass | Refused:
    """Quota is checked last, and the step may free or add room, so the plan keeps its own count.

    No pod comes back, but the refusal says how much one asks for, sidecars included.
    """
    if isinstance(offline, Refused):
        return offline
    cluster.note(offline.owner, "estimate: the server would not show its pods, as their quota has no room for one now")
    own, overhead = pod_total(offline.spec), dict(offline.spec.overhead)
    requested = refusal.partition("requested: ")[2].partition(", used: ")[0]
    for resource, amount in dict(re.findall(r"(?:^|,)(?:requests\.)?(cpu|memory)=([^,]+)", requested)).items():
        if (more := parse_quantity(amount) - own.get(resource, 0)) > 0:
            overhead[resource] = Quantity(overhead.get(resource, 0) + more)
    return dataclasses.replace(offline, spec=replace(offline.spec, overhead=overhead))


def _class_of(workload: Workload, revision: Revision, sent: PodSpec, accepted: Json) -> PodClass:
    pod = Document.of(accepted).view(PodObject)
    spec = replace(pod.spec, tolerations=tuple(dict.fromkeys(sent.tolerations + pod.spec.tolerations)))
    if workload.traits.per_node:  # its controller chooses the node, and tolerates a lost one for ever
        own = {toleration.key for toleration in sent.tolerations}
        added = tuple(toleration for toleration in pod.spec.tolerations if toleration.key not in own)
        spec = replace(spec, affinity=sent.affinity, tolerations=sent.tolerations + added)
    return PodClass(
        workload.namespace,
        pod.metadata.labels,
        spec,
        workload.ref,
        revision.hash,
        pod.metadata.annotations,
        sibling_selector(workload, revision.hash),
        daemon=workload.traits.per_node,
        from_server=True,
    )


def _with_classes_of(offline: PodSpec, cls: PodClass) -> PodClass:
    fields = ("priority", "priority_class_name", "preemption_policy", "runtime_class_name", "overhead")
    spec = replace(
        cls.spec,
        node_selector=cls.spec.node_selector | offline.node_selector,
        tolerations=tuple(dict.fromkeys(cls.spec.tolerations + offline.tolerations)),
        **{name: getattr(offline, name) for name in fields},
    )
    return dataclasses.replace(cls, spec=spec)
