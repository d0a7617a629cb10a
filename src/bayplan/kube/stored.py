"""An object with the API server's defaults filled in, which is how a policy sees it."""

from typing import Any

from bayplan.kube.canonical import DEFAULTS, pull_policy
from bayplan.kube.document import without_nulls
from bayplan.kube.meta import Json

_ROLLING = {"type": "RollingUpdate"}
_SPECS: dict[str, Json] = {
    "Pod": {"enableServiceLinks": True, "preemptionPolicy": "PreemptLowerPriority", "priority": 0},
    "Deployment": {"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600, "strategy": _ROLLING},
    "ReplicaSet": {"replicas": 1},
    "DaemonSet": {"revisionHistoryLimit": 10, "updateStrategy": _ROLLING},
    "StatefulSet": {
        "replicas": 1,
        "revisionHistoryLimit": 10,
        "podManagementPolicy": "OrderedReady",
        "updateStrategy": _ROLLING,
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
    },
    "Job": {"parallelism": 1, "backoffLimit": 6, "completionMode": "NonIndexed", "suspend": False},
    "CronJob": {
        "concurrencyPolicy": "Allow",
        "suspend": False,
        "successfulJobsHistoryLimit": 3,
        "failedJobsHistoryLimit": 1,
    },
    "Service": {"type": "ClusterIP", "sessionAffinity": "None", "internalTrafficPolicy": "Cluster"},
    "PersistentVolumeClaim": {"volumeMode": "Filesystem"},
    "HorizontalPodAutoscaler": {"minReplicas": 1},
    "PodDisruptionBudget": {},
    "Namespace": {},
}
KINDS = frozenset(_SPECS)  # those whose defaults are known
_ROLLING_UPDATES: dict[str, tuple[str, Json]] = {
    "Deployment": ("strategy", {"maxSurge": "25%", "maxUnavailable": "25%"}),
    "DaemonSet": ("updateStrategy", {"maxSurge": 0, "maxUnavailable": 1}),
    "StatefulSet": ("updateStrategy", {"partition": 0}),
}
_USERS_KEYS = ("labels", "annotations", "nodeSelector", "matchLabels", "selector", "volumeAttributes")


def as_stored(written: Json) -> Json:
    data: Json = without_nulls(written)
    spec = _filled(data.get("spec") or {}, "spec")
    spec = _merged(_SPECS.get(data["kind"], {}), spec)
    if data["kind"] in _ROLLING_UPDATES:
        field, rolling = _ROLLING_UPDATES[data["kind"]]
        if spec[field]["type"] == "RollingUpdate":
            spec[field] = _merged({"rollingUpdate": rolling}, spec[field])
    return data | {"metadata": _filled(data.get("metadata") or {}, "metadata"), "spec": spec}


def _merged(defaults: Json, own: Json) -> Json:
    nested = {key: _merged(value, own[key]) for key, value in defaults.items() if isinstance(own.get(key), dict)}
    return defaults | own | nested


def _filled(value: Any, field: str) -> Any:
    if isinstance(value, list):
        return [_filled(item, field) for item in value]
    if not isinstance(value, dict) or field in _USERS_KEYS:
        return value
    if field in ("requests", "limits"):
        return {name: _quantity(amount) for name, amount in value.items()}
    defaults = DEFAULTS.get(field, {}) if field != "spec" or "containers" in value else {}
    # The server leaves out what is empty, unless the field is a pointer in its Go type.
    own = {key: _filled(item, key) for key, item in value.items() if not _is_omitted(key, item, defaults)}
    added = {key: item for key, item in defaults.items() if item or key in ("resources", "securityContext")}
    if field in ("containers", "initContainers"):
        added["imagePullPolicy"] = pull_policy(str(value.get("image", "")))
    elif field == "volumes" and own.keys() <= {"name"}:
        added["emptyDir"] = {}
    elif field == "spec":
        added.pop("volumeMode", None)
    return added | own


def _is_omitted(key: str, value: Any, defaults: Json) -> bool:
    if value == {}:
        return key in (*_USERS_KEYS, "requests", "limits") and key != "selector"
    if value in ("", []):
        return key != "storageClassName"
    return not value and key in defaults and not defaults[key]


def _quantity(amount: Any) -> str:
    return f"{round(amount * 1000)}m" if isinstance(amount, float) else str(amount)
