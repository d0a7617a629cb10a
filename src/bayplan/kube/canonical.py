"""One spelling for all the ways to write what the API server stores as the same value.

Defaults are removed rather than filled in, which compares the same and is less work. An empty value counts as absent
unless the field is a pointer in the Go types: `privileged: false` and `affinity: {}` differ from saying nothing.
"""

from typing import Any

from bayplan.kube.meta import Json
from bayplan.kube.quantity import parse_quantity

_CONTAINER: Json = {
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "resources": {},
    "stdin": False,
    "stdinOnce": False,
    "tty": False,
}
_PROBE: Json = {
    "initialDelaySeconds": 0,
    "timeoutSeconds": 1,
    "periodSeconds": 10,
    "successThreshold": 1,
    "failureThreshold": 3,
}
_FILES: Json = {"defaultMode": 0o644}
_WRITABLE: Json = {"readOnly": False}
_DISKS = ("cephfs", "cinder", "fc", "flexVolume", "glusterfs", "nfs", "portworxVolume", "quobyte", "storageos")

# For each field that holds a struct, or a list of them: the values that are the same as leaving a field out.
DEFAULTS: dict[str, Json] = {
    "": {"metadata": {}, "spec": {}},
    "spec": {
        "dnsPolicy": "ClusterFirst",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "securityContext": {},
        "terminationGracePeriodSeconds": 30,
        "hostNetwork": False,
        "hostPID": False,
        "hostIPC": False,
        "volumeMode": "Filesystem",  # of a claim template
    },
    "containers": _CONTAINER,
    "initContainers": _CONTAINER,
    "ports": {"protocol": "TCP", "hostPort": 0},
    "livenessProbe": _PROBE,
    "readinessProbe": _PROBE,
    "startupProbe": _PROBE,
    "httpGet": {"path": "/", "scheme": "HTTP"},
    "fieldRef": {"apiVersion": "v1"},
    "resourceFieldRef": {"divisor": 0},
    "fileKeyRef": {"optional": False},
    "preferredDuringSchedulingIgnoredDuringExecution": {"preference": {}},
    "volumeMounts": _WRITABLE,
    "volumes": {"emptyDir": {}},  # what a volume with no source becomes
    "volumeClaimTemplate": {"metadata": {}},
    "secret": _FILES,
    "configMap": _FILES,
    "downwardAPI": _FILES,
    "projected": _FILES,
    "serviceAccountToken": {"expirationSeconds": 3600},
    "persistentVolumeClaim": _WRITABLE,
    "awsElasticBlockStore": _WRITABLE | {"partition": 0},
    "gcePersistentDisk": _WRITABLE | {"partition": 0},
    "azureFile": _WRITABLE,
    "azureDisk": _WRITABLE | {"cachingMode": "ReadWrite", "fsType": "ext4", "kind": "Shared"},
    "iscsi": _WRITABLE | {"iscsiInterface": "default", "chapAuthDiscovery": False, "chapAuthSession": False},
    "rbd": _WRITABLE | {"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"},
    "scaleIO": _WRITABLE | {"storageMode": "ThinProvisioned", "fsType": "xfs", "sslEnabled": False},
    **dict.fromkeys(_DISKS, _WRITABLE),
}
_NO_DEFAULTS: Json = {}

_STRING_MAPS = frozenset({"labels", "annotations", "nodeSelector", "matchLabels", "volumeAttributes", "parameters"})
_RESOURCE_LISTS = frozenset({"requests", "limits", "overhead"})
_QUANTITIES = frozenset({"sizeLimit", "divisor"})
_EMPTY_COUNTS = frozenset({"storageClassName"})
_EMPTY_ITEMS: Json = {"values": "", "args": "", "command": "", "nodeSelectorTerms": {}}
_PULL_POLICIES = {
    "containers": ("image", "imagePullPolicy"),
    "initContainers": ("image", "imagePullPolicy"),
    "image": ("reference", "pullPolicy"),
}


def canonical(struct: Json, field: str = "") -> Json:
    """A copy without nulls, empties and defaults, and with quantities as numbers. `field` is the struct's own name."""
    defaults = DEFAULTS.get(field, _NO_DEFAULTS)
    result = {}
    for key, written in struct.items():
        value = written if type(written) is str and written and key not in _QUANTITIES else _value(key, written)
        if value is None or (key in defaults and (value == defaults[key] or (value == 0 and defaults is _PROBE))):
            continue
        result[key] = value
    if field in _PULL_POLICIES:
        image, policy = _PULL_POLICIES[field]
        if policy in result and result[policy] == pull_policy(str(result.get(image, ""))):
            del result[policy]
    elif "serviceAccount" in result:
        result.setdefault("serviceAccountName", result.pop("serviceAccount"))
    return result


def filled(field: str, items: list[Any]) -> list[Any]:
    """A list without nulls. The server reads a null item as an empty one, which in a few lists means something."""
    if field in _EMPTY_ITEMS:
        return [_EMPTY_ITEMS[field] if item is None else item for item in items]
    return [item for item in items if item is not None]


def pull_policy(image: str) -> str:
    """The default for an image: `latest` is always pulled, and is the tag of an image with neither tag nor digest."""
    name, _, digest = image.partition("@")
    tag = name.rpartition("/")[2].partition(":")[2]
    return "Always" if tag == "latest" or (name and not tag and not digest) else "IfNotPresent"


def _value(key: str, value: Any) -> Any:
    """A field's canonical value, or None if it is as good as absent."""
    if isinstance(value, dict):
        if key in _STRING_MAPS:
            return {name: text for name, text in value.items() if text is not None} or None
        if key in _RESOURCE_LISTS:
            return {name: _amount(amount) for name, amount in value.items() if amount is not None} or None
        return canonical(value, key)
    if isinstance(value, list):
        return [canonical(item, key) if isinstance(item, dict) else item for item in filled(key, value)] or None
    if key in _QUANTITIES and value is not None:
        return _amount(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return None if value == "" and key not in _EMPTY_COUNTS else value


def _amount(value: Any) -> int | str:
    try:
        return int(parse_quantity(str(value)))
    except ValueError:
        return str(value)
