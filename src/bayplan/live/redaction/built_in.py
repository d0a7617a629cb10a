"""Kubernetes' own kinds. Their schemas are fixed, so the fields that hold free text can be named."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Any

from bayplan.kube.meta import Json
from bayplan.kube.trees import mappings
from bayplan.live.catalogue import Excerpts
from bayplan.live.redaction.hiding import Hider

_POD_STATUS = ("phase", "nominatedNodeName", "startTime", "podIP", "qosClass")
# The scheduler and the kubelet write these. The message of any other is some controller's own text.
_POD_CONDITIONS = ("PodScheduled", "Initialized", "PodReadyToStartContainers", "ContainersReady", "Ready")
_EVENT = ("involvedObject", "type", "reason", "message", "count", "lastTimestamp", "eventTime")
_MACHINE_IDS = ("machineID", "systemUUID", "bootID")


def fields(hider: Hider, kind: str, written: Json) -> Json:
    """An object's fields other than its type and metadata."""
    if kind == "Event":
        return _only(written, _EVENT)
    if kind == "ServiceAccount":
        return dict(hider.all(written))
    kept: Json = hider.pod_spec({key: value for key, value in written.items() if key != "status"})
    if isinstance(status := written.get("status"), dict):
        kept["status"] = _pod_status(status) if kind == "Pod" else _without(status, ("message", *_MACHINE_IDS))
    return kept


def config_map(hider: Hider, written: Json, keys: Excerpts) -> Json:
    data = {}
    for key, value in (written.get("data") or {}).items():
        if keep := next((excerpt for pattern, excerpt in keys.items() if fnmatchcase(key, pattern)), None):
            part = keep(value)
            data[key] = value if part == value else f"{part}\n# {hider.text(value)}"
    hidden: Json = hider.all(written)
    return hidden | {"data": (hidden.get("data") or {}) | data}


def _pod_status(status: Json) -> Json:
    """A container's state quotes its last words."""
    conditions = [
        each if each.get("type") in _POD_CONDITIONS else _without(each, ("message",))
        for each in mappings(status.get("conditions"))
    ]
    containers = [_only(each, ("name", "ready", "restartCount")) for each in mappings(status.get("containerStatuses"))]
    lists = {"conditions": conditions, "containerStatuses": containers}
    return _only(status, _POD_STATUS) | {key: items for key, items in lists.items() if items}


def _only(written: Json, keys: Collection[str]) -> Json:
    return {key: value for key, value in written.items() if key in keys and value is not None}


def _without(value: Any, keys: Collection[str]) -> Any:
    if isinstance(value, dict):
        return {key: _without(item, keys) for key, item in value.items() if key not in keys}
    return [_without(item, keys) for item in value] if isinstance(value, list) else value
