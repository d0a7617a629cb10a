"""Edits and new objects for the user to apply, in forms that both kubectl and kustomize take."""

import json
import shlex
from dataclasses import dataclass
from typing import Any, Literal

from bayplan.edits.conforming import same
from bayplan.edits.managers import Manager, manager_of
from bayplan.edits.operations import Edit, NewObject
from bayplan.edits.rendering import as_yaml
from bayplan.edits.secrets import masked
from bayplan.edits.sources import Generated
from bayplan.kube.digests import digest_in
from bayplan.kube.document import Document
from bayplan.kube.meta import Json, value_at

# A strategic merge goes through these lists item by item, so a patch names only the items that it changes.
_BY_NAME = frozenset({"containers", "initContainers", "env", "volumes", "imagePullSecrets", "schedulingGates"})
# These too, but kubectl and kustomize tell their items apart differently, so a patch replaces them outright.
_REPLACED = frozenset({"topologySpreadConstraints", "ports", "volumeMounts", "volumeDevices", "hostAliases"})
_FILE_ONLY = ("bayplan/", "eksctl.io/", "kops.k8s.io/", "kops/", "kubescheduler.config.k8s.io/")


@dataclass(frozen=True)
class Patch:
    """A change that is not made to a file."""

    ref: str
    type: Literal["strategic", "merge", "create"]
    data: Json  # it names its object, as kustomize needs; to create, it is the whole object
    command: str  # for a shell; empty for a kind that no API server holds
    reason: str  # why no file was edited: "it came from standard input"
    manager: Manager | None = None

    @property
    def text(self) -> str:
        """As YAML: for `kubectl patch --patch-file` or kustomize's `patches`, or for `kubectl apply -f`."""
        return as_yaml(self.data)


def patch_for(change: Edit | NewObject, reason: str) -> Patch:
    if isinstance(change, NewObject):
        document = change.result()
        command = f"kubectl apply -f - <<'EOF'\n{as_yaml(change.data)}EOF" if _is_served(document) else ""
        return Patch(document.ref, "create", change.data, command, reason)
    document = change.document
    strategic = "." not in document.kind and _is_served(document)
    whole = _difference(document.data, change.data, strategic=strategic)
    body = whole if strategic else masked(whole, document.data)
    namespace = document.obj.metadata.namespace
    metadata = {"name": document.name} | ({"namespace": namespace} if namespace else {}) | body.get("metadata", {})
    head = {"apiVersion": document.api_version, "kind": document.kind.partition(".")[0]}
    words = ["kubectl", "patch", document.kind.lower(), document.name, *(["-n", namespace] if namespace else [])]
    words += [*([] if strategic else ["--type", "merge"]), "-p", json.dumps(body, separators=(",", ":"))]
    data = head | {"metadata": metadata} | body | {"metadata": metadata}
    command = shlex.join(words) if _is_served(document) else ""
    if digest_in(command):  # a list goes whole, and would overwrite the real values with their digests
        command, reason = "", f"{reason}, which hides values that this patch holds; put those back first"
    elif body != whole:
        command, reason = "", f"{reason}; this patch holds values that are not shown, so put those back first"
    if isinstance(source := document.source, Generated):  # its next run would undo a patch
        names = " and ".join(dict.fromkeys(source.attribute_for(each.path) for each in change.operations))
        command, reason = "", f"it comes from {source.address}; set {names} there to match"
    return Patch(document.ref, "strategic" if strategic else "merge", data, command, reason, manager_of(document))


def _is_served(document: Document) -> bool:
    return not document.api_version.startswith(_FILE_ONLY)


def _difference(old: Json, new: Json, *, strategic: bool) -> Json:
    patch: Json = {}
    for key, value in new.items():
        before = old.get(key)
        if same(before, value):
            continue
        if isinstance(value, dict):
            patch[key] = _difference(before if isinstance(before, dict) else {}, value, strategic=strategic)
        elif strategic and isinstance(value, list) and before and key in _BY_NAME | _REPLACED:
            patch[key] = _list_difference(key, before, value)
        else:
            patch[key] = value
    if strategic and patch.get("type") == "Recreate":  # the server has filled it in, whatever the manifest says
        patch["rollingUpdate"] = None
    return patch | {key: None for key, value in old.items() if key not in new and value is not None}


def _list_difference(key: str, old: list[Any], new: list[Any]) -> list[Any] | None:
    before, after = ({value_at(item, ("name",)): item for item in items} for items in (old, new))
    if key in _REPLACED or len(before) < len(old) or len(after) < len(new) or None in before | after:
        return [*new, {"$patch": "replace"}] if new else None
    changed = [
        {"name": name} | _difference(before.get(name, {}), item, strategic=True)
        for name, item in after.items()
        if not same(before.get(name), item)
    ]
    return changed + [{"name": name, "$patch": "delete"} for name in before if name not in after]
