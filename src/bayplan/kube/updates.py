"""Why the API server would refuse to update an object."""

from collections.abc import Callable, Iterator
from typing import Any

from bayplan.kube.canonical import canonical
from bayplan.kube.defaults import canonical_template
from bayplan.kube.document import Document, format_path
from bayplan.kube.meta import FieldPath, Json, value_at
from bayplan.kube.quantity import format_quantity
from bayplan.kube.storage import Claim
from bayplan.kube.taints import NOT_READY, UNREACHABLE
from bayplan.kube.validation import invalid_update

Refusal = tuple[FieldPath, str]

# Fields that never change, each with the value that leaving it out stands for.
_IMMUTABLE: dict[str, dict[str, Any]] = {
    "Deployment": {"spec.selector": None},
    "ReplicaSet": {"spec.selector": None},
    "DaemonSet": {"spec.selector": None},
    "StatefulSet": {
        "spec.selector": None,
        "spec.serviceName": None,
        "spec.podManagementPolicy": "OrderedReady",
    },
    "Job": {"spec.completionMode": "NonIndexed", "spec.backoffLimitPerIndex": None},
    "PriorityClass": {"value": 0, "preemptionPolicy": "PreemptLowerPriority"},
    "RuntimeClass": {"handler": None},
    "ResourceQuota": {"spec.scopes": None},
    "StorageClass": {
        "provisioner": None,
        "parameters": None,
        "reclaimPolicy": "Delete",
        "volumeBindingMode": "Immediate",
    },
    "PersistentVolume": {"spec.volumeMode": None, "spec.csi.driver": None, "spec.csi.volumeHandle": None},
    "PersistentVolumeClaim": {"spec.accessModes": None, "spec.volumeMode": None, "spec.selector": None},
}
# Fields that can be given a value once.
_SET_ONCE = {
    "Node": ("spec.providerID", "spec.podCIDR"),
    "PersistentVolume": ("spec.nodeAffinity",),
    "PersistentVolumeClaim": ("spec.volumeName", "spec.storageClassName"),
}
_MUTABLE_IN_POD = frozenset({"activeDeadlineSeconds", "tolerations", "schedulingGates"})
_STEERING = frozenset({"nodeSelector", "affinity", "tolerations", "schedulingGates"})


def refusal(live: Document, merged: Document) -> Refusal | None:
    """The field at fault and the reason, or None if the server would accept `merged` in place of `live`."""
    if live.kind in _IMMUTABLE or live.kind in _SET_ONCE or live.kind in _RULES:
        old, new = _comparable(live), _comparable(merged)
        for field, reason in _changes(live, merged, old, new):
            return field, reason
    return invalid_update(merged)


def _comparable(document: Document) -> Json:
    return canonical({key: value for key, value in document.data.items() if key not in ("metadata", "status")})


def _changes(live: Document, merged: Document, old: Json, new: Json) -> Iterator[Refusal]:
    for path, default in _IMMUTABLE.get(live.kind, {}).items():
        if _get(old, path, default) != _get(new, path, default):
            yield _immutable(live.kind, *path.split("."))
    for path in _SET_ONCE.get(live.kind, ()):
        if _get(old, path) not in (None, _get(new, path)):
            yield _immutable(live.kind, *path.split("."))
    if rule := _RULES.get(live.kind):
        yield from rule(live, merged, old.get("spec", {}), new.get("spec", {}))


def _get(data: Any, path: str, default: Any = None) -> Any:
    value = value_at(data, tuple(path.split(".")))
    return default if value is None or value == "" else value


def _immutable(kind: str, *field: str | int) -> Refusal:
    return field, f"{format_path(field)} is immutable: the {kind} must be deleted and created again to change it"


def _stateful_set(live: Document, merged: Document, old: Json, new: Json) -> Iterator[Refusal]:
    def claims(spec: Json) -> list[Json]:
        return [canonical_template(claim) for claim in spec.get("volumeClaimTemplates", [])]

    if claims(old) != claims(new):
        yield _immutable(live.kind, "spec", "volumeClaimTemplates")


def _job(live: Document, merged: Document, old: Json, new: Json) -> Iterator[Refusal]:
    def template(document: Document) -> Json:
        result = canonical_template(_get(document.data, "spec.template", {}))
        # A suspended Job that has never started can still be steered.
        return _without(result["spec"], _STEERING) if unstarted else result

    def completions(spec: Json) -> Any:
        return spec.get("completions", None if "parallelism" in spec else 1)

    unstarted = old.get("suspend") and not _get(live.data, "status.startTime")
    if template(live) != template(merged):
        yield _immutable(live.kind, "spec", "template")
    elastic = new.get("completionMode") == "Indexed" and new.get("completions") == new.get("parallelism")
    if "completions" in new and completions(old) != completions(new) and not elastic:
        yield _immutable(live.kind, "spec", "completions")


def _pod(live: Document, merged: Document, old: Json, new: Json) -> Iterator[Refusal]:
    def fixed(spec: Json) -> Json:
        rest = _without(spec, _MUTABLE_IN_POD | _STEERING if "schedulingGates" in old else _MUTABLE_IN_POD)
        for key in ("containers", "initContainers"):
            rest[key] = [_without(item, frozenset({"image", "imagePullPolicy"})) for item in spec.get(key, [])]
        return rest

    before, after = fixed(old), fixed(new)
    for key in sorted(before.keys() | after.keys()):
        if before.get(key) != after.get(key):
            yield _immutable(live.kind, "spec", key)
    timeless = frozenset({"tolerationSeconds"})
    kept = [_without(toleration, timeless) for toleration in new.get("tolerations", [])]
    for toleration in old.get("tolerations", []):
        # Admission puts the two default tolerations back.
        if _without(toleration, timeless) not in kept and toleration.get("key") not in (NOT_READY, UNREACHABLE):
            yield ("spec", "tolerations"), "a Pod's tolerations can be added to, but not changed or removed"
    if any(gate not in old.get("schedulingGates", []) for gate in new.get("schedulingGates", [])):
        yield ("spec", "schedulingGates"), "a Pod's scheduling gates can be removed, but not added to"


def _claim(live: Document, merged: Document, old: Json, new: Json) -> Iterator[Refusal]:
    before, after = live.view(Claim), merged.view(Claim)
    field = ("spec", "resources", "requests", "storage")
    # A request may fall, to undo an expansion that failed, as long as it stays above what the volume has.
    has = canonical({"requests": _get(live.data, "status.capacity")}).get("requests", {}).get("storage", before.size)
    if after.size < before.size and isinstance(has, int) and after.size <= has:
        sizes = (format_quantity("storage", claim.size) for claim in (before, after))
        yield field, "a claim cannot shrink from {} to {}".format(*sizes)
    elif after.size != before.size and before.status.phase == "Pending":
        yield field, "a claim cannot be resized until it is bound"


def _without(data: Json, keys: frozenset[str]) -> Json:
    return {key: value for key, value in data.items() if key not in keys}


_RULES: dict[str, Callable[[Document, Document, Json, Json], Iterator[Refusal]]] = {
    "StatefulSet": _stateful_set,
    "Job": _job,
    "Pod": _pod,
    "PersistentVolumeClaim": _claim,
}
