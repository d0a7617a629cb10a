"""Kubernetes' own kinds. Their schemas are fixed, so the fields that hold free text can be named."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Any

from bayplan.kube.meta import Json
from bayplan.live.needs import CNI_CONTAINER, CNI_VARIABLES
from bayplan.live.redaction import flags
from bayplan.live.redaction.hiding import Hider, bare
from bayplan.live.trees import mappings

_FREE_TEXT = frozenset(
    {"command", "args", "gmsaCredentialSpec", "repository", "description", "clientConfig", "matchConditions"}
    | {"volumeAttributes", "options", "parameters", "mountOptions"}
)
# No free text is in these, and their keys are the user's: a label may well be called `command`.
_PLAIN = frozenset(
    {"labels", "matchLabels", "nodeSelector", "selector", "affinity", "tolerations", "resources", "volumeMounts"}
    | {"ports", "topologySpreadConstraints", "allocatable", "capacity", "images", "hard"}
)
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
        return {}
    kept: Json = tree(hider, {key: value for key, value in written.items() if key != "status"})
    if isinstance(status := written.get("status"), dict):
        kept["status"] = _pod_status(status) if kind == "Pod" else _without(status, ("message", *_MACHINE_IDS))
    return kept


def config_map(hider: Hider, written: Json, keys: Collection[str]) -> Json:
    data = (written.get("data") or {}).items()
    return {"data": {k: v if any(fnmatchcase(k, key) for key in keys) else hider.all(v) for k, v in data}}


def tree(hider: Hider, value: Any, field: str = "") -> Any:
    """A pod spec, anything that holds one, or a patch to one. `field` is the name that it stands under."""
    if isinstance(value, list):
        return [tree(hider, item, field) for item in value]
    if not isinstance(value, dict):
        return value
    if field == "annotations":
        return hider.annotations(value)
    result = {}
    for key, item in value.items():
        name = bare(key)
        if name in _FREE_TEXT or _is_free_text_here(field, name, item):
            result[key] = hider.all(item)
        else:
            result[key] = item if name in _PLAIN or isinstance(item, str) else tree(hider, item, name)
    return result | _read_by_platforms(hider, value, result) if field == "containers" else result


def _is_free_text_here(field: str, name: str, value: Any) -> bool:
    if name == "value":
        return field in ("env", "httpHeaders")
    return name == "path" and field == "httpGet" and value != "/"  # the default must stay recognisable


def _read_by_platforms(hider: Hider, container: Json, hidden: Json) -> Json:
    if container.get("name") == CNI_CONTAINER and isinstance(container.get("env"), list):
        pairs = zip(mappings(container["env"]), mappings(hidden["env"]), strict=True)
        return {"env": [plain if plain.get("name") in CNI_VARIABLES else other for plain, other in pairs]}
    return flags.of_autoscaler(hider, container)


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
