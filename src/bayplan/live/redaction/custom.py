"""Custom kinds, which may hold anything anywhere. Every string is hidden but for those that a platform reads."""

import re
from typing import Any

from bayplan.kube.meta import Json
from bayplan.live.redaction.hiding import Hider
from bayplan.live.trees import mappings
from bayplan.platforms.kyverno.catalogue import mentions_placement
from bayplan.platforms.machines.hardware import HARDWARE

# Whatever is under one of these stays.
_TREES = frozenset(
    {"labels", "matchLabels", "matchExpressions", "taints", "startupTaints", "requirements", "limits"}
    | {"hardwareSelector", "hardwareAffinity", "kubeReserved", "systemReserved", "disruption"}
    | {"strategy", "rolloutStrategy", "upgradeRolloutStrategy", "rollout"}
)
# These stay if they are strings.
_LEAVES = frozenset(
    {"name", "namespace", "kind", "apiVersion", "apiGroup", "type", "status", "reason", "phase", "lastTransitionTime"}
    | {"version", "kubernetesVersion", "eksaVersion", "clusterName", "failureDomain", "osFamily", "cni", "policyName"}
    | {"rolloutAfter", "nodeDrainTimeout", "terminationGracePeriod", "format", "imagePullPolicy", "path"}
    | {"subnet", "zone", "zoneID", "volumeSize"}
)
_KUBELET_FLAGS = ("node-labels", "max-pods")
# Their keys are the user's own, so that one may happen to be called `name` or `labels`.
_OPAQUE = frozenset({"environment", "env", "tags", "variables", "extraArgs", "apiServerExtraArgs", "data"})


def fields(hider: Hider, kind: str, written: Json) -> Json:
    if kind == HARDWARE:  # the rest is addresses, BMC details and user data
        spec = written.get("spec") or {}
        return {"spec": {key: spec[key] for key in ("resources", "labels") if key in spec}}
    if kind.endswith(".policies.kyverno.io"):  # of a policy in CEL, plans ask only whether it bears on placement
        return {
            "spec": {"touches": "affinity, requests or the like"} if mentions_placement(written.get("spec")) else {}
        }
    return _mapping(hider, written)


def _mapping(hider: Hider, written: Json) -> Json:
    return {key: _field(hider, key, value, written) for key, value in written.items()}


def _field(hider: Hider, key: str, value: Any, parent: Json) -> Any:
    if key in _TREES:
        return value
    if key == "extraArgs" and isinstance(value, list):  # the newer spelling of a mapping, whose keys would stay
        return [hider.all(each) | {"name": each.get("name")} for each in mappings(value)]
    if key in _OPAQUE:
        return hider.all(value)
    if isinstance(value, dict):
        return hider.annotations(value) if key == "annotations" else _mapping(hider, value)
    if isinstance(value, list):
        return [_field(hider, key, item, {}) for item in value]
    return _text(hider, key, value, parent) if isinstance(value, str) else value


def _text(hider: Hider, key: str, text: str, parent: Json) -> str:
    if key in _LEAVES or key in _KUBELET_FLAGS or (key == "value" and parent.get("name") in _KUBELET_FLAGS):
        return text
    if key == "message" and parent.get("status") == "False":  # why a machine is not ready
        return text
    if key == "osImageURL":  # it must name the Kubernetes version
        return " ".join([hider.text(text), *re.findall(r"(?<!\d)1[-._]?[1-9]\d(?!\d)", text.partition("?")[0])])
    if key == "content" and "kubeletconfiguration" in str(parent.get("path")):
        return "\n".join([hider.text(text), *(f"maxPods: {n}" for n in re.findall(r'(?m)^\W*maxPods"?: *(\d+)', text))])
    return hider.text(text)
