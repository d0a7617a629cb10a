"""What `kubectl apply` leaves on the server."""

from dataclasses import dataclass

import msgspec

from bayplan.kube.defaults import JOB_LABELS
from bayplan.kube.document import Document, Source, decode_json
from bayplan.kube.kinds import KINDS
from bayplan.kube.meta import FieldPath, Json, value_at, with_value
from bayplan.kube.patch import path_before, three_way

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
OUTLINE = "bayplan/last-applied-outline"  # in a snapshot, in place of that: its fields without their values
RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"

_SERVER_METADATA = frozenset(
    {"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "managedFields", "selfLink"}
)
_TEMPLATE = ("spec", "template", "metadata")
# When a new spec replaces the old, these stay unless it sets them: they are not a manifest's to remove.
_KEPT: tuple[FieldPath, ...] = (("spec", "replicas"), (*_TEMPLATE, "annotations", RESTARTED_AT))
_KEPT_BY_KIND: dict[str, tuple[FieldPath, ...]] = {
    "Job": (("spec", "selector"), *((*_TEMPLATE, "labels", label) for label in JOB_LABELS)),
    "Node": tuple(("spec", key) for key in ("unschedulable", "providerID", "podCIDR", "podCIDRs")),
    "PersistentVolume": (("spec", "claimRef"),),
    "PersistentVolumeClaim": (("spec", "volumeName"), ("spec", "storageClassName")),
}


def last_applied(document: Document) -> Json | None:
    """The manifest that kubectl, or `apply` here, recorded on the object."""
    annotations = document.obj.metadata.annotations
    text = annotations.get(LAST_APPLIED) or annotations.get(OUTLINE, "")
    try:
        return decode_json(msgspec.Raw(text)) if text.lstrip().startswith("{") else None
    except ValueError:
        return None


def apply(live: Document | None, new: Document, last: Json | None) -> Document:
    """The object after applying `new`. Like kubectl, it records the manifest for `last_applied`."""
    manifest = _as_sent(new)
    if live is None:
        return Document.of(manifest, new.source)
    if last is None and new.kind != "Pod":  # a Pod's spec cannot be replaced: the server has added to it
        merged = _replace(live, manifest)
    else:
        merged = three_way(_as_stored(live), last or {}, manifest, strategic="." not in new.kind)
        selector = value_at(manifest, ("spec", "selector"))
        if new.kind == "PodDisruptionBudget" and selector is not None:  # its selector is replaced whole
            merged = with_value(merged, ("spec", "selector"), selector)
    merged["metadata"] |= {
        key: value
        for key, value in (live.data.get("metadata") or {}).items()
        if key in _SERVER_METADATA or key == "namespace"
    }
    if status := manifest.get("status") or live.data.get("status"):
        merged["status"] = status
    return Document.of(merged, new.source and _MergedSource(new.source, merged, new.data))


def _as_sent(new: Document) -> Json:
    """The manifest without what only the server may set, and with the record of itself."""
    manifest = dict(new.data)
    if not manifest.get("status") or (new.kind in KINDS and new.kind != "Node"):
        manifest.pop("status", None)
    metadata = {key: value for key, value in (manifest.get("metadata") or {}).items() if key not in _SERVER_METADATA}
    annotations = {key: value for key, value in (metadata.get("annotations") or {}).items() if key != LAST_APPLIED}
    manifest["metadata"] = metadata | {"annotations": annotations}
    if new.kind != "Secret":  # annotations get shown; a Secret's contents must not
        annotations[LAST_APPLIED] = msgspec.json.encode(manifest, order="sorted").decode()
    return manifest


def _as_stored(live: Document) -> Json:
    """An object that never passed through a server, with the defaults that outlast a later manifest."""
    data = live.data
    if live.obj.metadata.uid or live.kind not in KINDS:
        return data
    pod = ("spec", "template", "spec")
    if (account := value_at(data, (*pod, "serviceAccountName"))) is not None:
        data = with_value(data, (*pod, "serviceAccount"), account)
    if live.kind == "StatefulSet" and not value_at(data, ("spec", "updateStrategy")):
        strategy = {"type": "RollingUpdate", "rollingUpdate": {"partition": 0}}
        data = with_value(data, ("spec", "updateStrategy"), strategy)
    return data


def _replace(live: Document, manifest: Json) -> Json:
    metadata = three_way(live.data.get("metadata") or {}, {}, manifest["metadata"], strategic=True)
    merged = manifest | {"metadata": metadata}
    for field in _KEPT + _KEPT_BY_KIND.get(live.kind, ()):
        if value_at(merged, field) is None and (kept := value_at(live.data, field)) is not None:
            merged = with_value(merged, field, kept)
    return merged


@dataclass(frozen=True)
class _MergedSource:
    """The manifest's source, addressed by the fields of the merged object, whose lists may be in another order."""

    manifest_source: Source
    merged: Json
    manifest: Json

    @property
    def path(self) -> str:
        return self.manifest_source.path

    @property
    def name(self) -> str:
        return self.manifest_source.name

    def line(self, field: FieldPath = ()) -> int | None:
        return self.manifest_source.line(path_before(field, self.merged, self.manifest))
