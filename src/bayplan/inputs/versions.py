"""Misspelt kinds, wrong API groups, and the versions that Kubernetes has retired."""

from collections.abc import Callable
from functools import lru_cache

from bayplan.kube.document import Source, located
from bayplan.kube.kinds import KINDS, qualified_kind
from bayplan.kube.meta import Json
from bayplan.kube.spelling import closest, quoted

_OLD_WORKLOADS = ("extensions/v1beta1", "apps/v1beta1")
# Only for their spelling: the custom kinds that platforms read, by group. With a slip, one would pass for a stranger's.
_ADD_ONS = {
    "anywhere.eks.amazonaws.com": ("Cluster", "TinkerbellDatacenterConfig", "TinkerbellMachineConfig"),
    "bayplan": ("ClusterAutoscaler", "NodeGroup", "Scenario", "Waiver", "WorkloadKind"),
    "cluster.x-k8s.io": ("Cluster", "Machine", "MachineDeployment"),
    "controlplane.cluster.x-k8s.io": ("KubeadmControlPlane",),
    "crd.k8s.amazonaws.com": ("ENIConfig",),
    "eksctl.io": ("ClusterConfig",),
    "karpenter.k8s.aws": ("EC2NodeClass",),
    "karpenter.sh": ("NodePool",),
    "kops.k8s.io": ("Cluster", "InstanceGroup"),
    "kyverno.io": ("ClusterPolicy", "Policy"),
    "tinkerbell.org": ("Hardware",),
}
_NOT_OBJECTS = {
    ("kustomize.config.k8s.io", "Kustomization"): "this is a kustomization; render it first, as in: "
    "kubectl kustomize FOLDER | bayplan plan -f -",
    ("meta.k8s.io", "Table"): "this is a table from the API server; run kubectl get with -o json instead",
    ("", "Status"): "this is the API server's answer to a request that failed; it holds no objects",
}


def is_read(api_version: str, kind: str) -> bool:
    """Whether bayplan looks into this kind, given as `Document.kind` has it."""
    return kind in KINDS or kind.partition(".")[0] in _ADD_ONS.get(api_version.rpartition("/")[0], ())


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
    if (group, kind) in _NOT_OBJECTS:
        return "kind", _NOT_OBJECTS[group, kind]
    if known is None:
        return _slip(api_version, kind)
    if qualified_kind(api_version, kind) != kind and "." in group:
        return None  # a custom kind of the same name, such as Knative's Service
    groups = (known.api_version.rpartition("/")[0], "events.k8s.io" if kind == "Event" else None)
    retired = version[:2] in ("v1", "v2") and version[2:].startswith(("alpha", "beta"))
    if (group in groups and (version == "v1" or retired)) or api_version == "extensions/v1beta1":
        return None
    return "apiVersion", f"{api_version} has no kind {kind}; did you mean apiVersion: {known.api_version}?"


def _slip(api_version: str, kind: str) -> tuple[str, str] | None:
    group, _, version = api_version.rpartition("/")
    kinds = [*(each.name for each in KINDS.values() if each.api_version == api_version), *_ADD_ONS.get(group, ())]
    if (match := closest(kind, kinds)) and match != kind:
        return "kind", f"{api_version} has no kind {kind}; did you mean {match}?"
    if (home := closest(group, (each for each in _ADD_ONS if kind in _ADD_ONS[each]), most=1)) and home != group:
        return "apiVersion", f"{api_version} has no kind {kind}; did you mean apiVersion: {home}/{version}?"
    return None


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
