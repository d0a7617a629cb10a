"""Misspelt kinds, wrong API groups, and the versions that Kubernetes has retired."""

from collections.abc import Callable
from functools import lru_cache

from bayplan.kube.document import Source, located
from bayplan.kube.kinds import KINDS, qualified_kind
from bayplan.kube.meta import Json
from bayplan.kube.spelling import closest, quoted

_OLD_WORKLOADS = ("extensions/v1beta1", "apps/v1beta1")


def check_type(data: Json, source: Source | None, warn: Callable[[str], None] | None) -> None:
    """Refuse a type that would otherwise pass for some custom kind, and so be ignored."""
    api_version, kind = data["apiVersion"], data["kind"]
    known = KINDS.get(kind)
    if known and api_version == known.api_version:
        return
    if fault := _fault(api_version, kind):
        raise located(source, fault[1], (fault[0],))
    if warn and known and "beta" in api_version and qualified_kind(api_version, kind) == kind:
        cause = f"{kind} {api_version} is no longer served by Kubernetes; it is read as {known.api_version}"
        warn(str(located(source, cause, ("apiVersion",))))


@lru_cache(maxsize=256)
def _fault(api_version: str, kind: str) -> tuple[str, str] | None:
    group, _, version = api_version.rpartition("/")
    known = KINDS.get(kind)
    if not (kind.isascii() and kind.replace("-", "").isalnum()):
        return "kind", f"{quoted(kind)} is not a kind, which is one word in ASCII, such as Deployment"
    if known is None:
        match = closest(kind, (other.name for other in KINDS.values() if other.api_version == api_version))
        return ("kind", f"{api_version} has no kind {kind}; did you mean {match}?") if match else None
    if qualified_kind(api_version, kind) != kind and "." in group:
        return None  # a custom kind of the same name, such as Knative's Service
    groups = (known.api_version.rpartition("/")[0], "events.k8s.io" if kind == "Event" else None)
    retired = version[:2] in ("v1", "v2") and version[2:].startswith(("alpha", "beta"))
    if (group in groups and (version == "v1" or retired)) or api_version == "extensions/v1beta1":
        return None
    return "apiVersion", f"{api_version} has no kind {kind}; did you mean apiVersion: {known.api_version}?"


def modernised(data: Json) -> Json:
    """Spell out the defaults that an old version had and the current one lacks."""
    api_version, kind, spec = data["apiVersion"], data["kind"], data.get("spec")
    if "beta" not in api_version or not isinstance(spec, dict):
        return data
    if api_version == "policy/v1beta1" and spec.get("selector") in ({}, {"matchLabels": {}}):
        return data | {"spec": spec | {"selector": None}}  # an empty selector matched nothing; in v1 it matches all
    if api_version not in _OLD_WORKLOADS or not isinstance(spec.get("template"), dict):
        return data
    metadata = spec["template"].get("metadata")
    defaults: Json = {"selector": {"matchLabels": metadata.get("labels")}} if isinstance(metadata, dict) else {}
    if kind in ("DaemonSet", "StatefulSet"):
        defaults["updateStrategy"] = {"type": "OnDelete"}
    elif kind == "Deployment" and api_version == "extensions/v1beta1":
        defaults["strategy"] = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 1}}
    return data | {"spec": spec | {key: value for key, value in defaults.items() if not spec.get(key)}}
