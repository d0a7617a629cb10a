"""Custom kinds, which may hold anything anywhere. Every string is hidden but for those that their platform reads."""

from typing import Any

from bayplan.kube.meta import Json
from bayplan.kube.trees import mappings
from bayplan.live.redaction.hiding import Hider
from bayplan.platforms.declaration import Kept

# By Kubernetes' conventions, these mean the same in any kind.
_TREES = frozenset({"labels", "matchLabels", "matchExpressions", "taints", "limits"})
_STRINGS = frozenset(
    {"name", "namespace", "kind", "apiVersion", "apiGroup", "version"}
    | {"type", "status", "reason", "phase", "lastTransitionTime"}
)
# Their keys are the user's own, so that one may happen to be called `name` or `labels`.
_OPAQUE = frozenset({"environment", "env", "tags", "variables", "extraArgs", "apiServerExtraArgs", "data"})


def fields(hider: Hider, kept: Kept, written: Json) -> Json:
    return {key: _field(hider, kept, key, value, written) for key, value in written.items()}


def _field(hider: Hider, kept: Kept, key: str, value: Any, parent: Json) -> Any:
    if key in _TREES or key in kept.trees:
        return value
    if key in kept.pod_specs and not isinstance(value, str):
        return hider.pod_spec(value, key)
    if key == "extraArgs" and isinstance(value, list):  # the newer spelling of a mapping, whose keys would stay
        return [hider.all(each) | {"name": each.get("name")} for each in mappings(value)]
    if key in _OPAQUE:
        return hider.all(value)
    if isinstance(value, dict):
        return hider.annotations(value) if key == "annotations" else fields(hider, kept, value)
    if isinstance(value, list):
        return [_field(hider, kept, key, item, {}) for item in value]
    if not isinstance(value, str) or key in _STRINGS or key in kept.strings:
        return value
    return kept.otherwise(hider, key, value, parent)
