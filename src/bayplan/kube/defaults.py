"""Compare pod templates, and pods with templates, through the API server's defaults."""

import hashlib
from typing import Any

import msgspec

from bayplan.kube.affinity import PREFERRED, REQUIRED
from bayplan.kube.canonical import canonical
from bayplan.kube.meta import Json
from bayplan.kube.pod import ROLLOUT_HASH, TEMPLATE_HASH

JOB_LABELS = ("controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name")
_GENERATED_LABELS = frozenset({TEMPLATE_HASH, ROLLOUT_HASH, *JOB_LABELS})
_SORTED = msgspec.json.Encoder(order="sorted")

# Fields that admission leaves alone, so a pod that has one got it from its template.
_EXACT_IN_SPEC = ("hostNetwork", "hostPID", "hostIPC")
_EXACT_IN_CONTAINER = ("image", "command", "args")
# Fields that are compared by their own rule, or that change after a pod is made.
_APART_IN_SPEC = frozenset(
    {"containers", "initContainers", "affinity", "topologySpreadConstraints", "volumes", "schedulingGates"}
)
_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_PROBE_ACTIONS = ("exec", "httpGet", "tcpSocket", "grpc")
_APART_IN_CONTAINER = frozenset({"resources", *_PROBES})


def template_digest(template: Json) -> str:
    """Equal for two pod templates exactly when a controller would not roll from one to the other."""
    return hashlib.blake2s(_SORTED.encode(canonical_template(template)), digest_size=5).hexdigest()


def canonical_template(template: Json) -> Json:
    """The template in canonical form, without what controllers stamp on it."""
    result = canonical(template)
    metadata = result.pop("metadata", {})
    metadata.pop("creationTimestamp", None)
    labels = {key: value for key, value in metadata.get("labels", {}).items() if key not in _GENERATED_LABELS}
    return {"metadata": metadata | {"labels": labels}, "spec": result.get("spec", {})}


def pod_matches_template(pod: Json, template: Json) -> bool:
    """Whether a live pod could have been made from this template, given what admission and controllers add."""
    wanted = canonical_template(template)
    metadata = pod.get("metadata") or {}
    if not all(_within(wanted["metadata"].get(key, {}), metadata.get(key) or {}) for key in ("labels", "annotations")):
        return False
    want, have = wanted["spec"], canonical(pod.get("spec") or {}, "spec")
    limit_ranged = "kubernetes.io/limit-ranger" in (metadata.get("annotations") or {})
    return (
        all(_within(value, have.get(key)) for key, value in want.items() if key not in _APART_IN_SPEC)
        and all(want.get(key) == have.get(key) for key in _EXACT_IN_SPEC)
        and ("resources" in want) == ("resources" in have)
        # A RuntimeClass adds its own node selector.
        and ("runtimeClassName" in have or want.get("nodeSelector") == have.get("nodeSelector"))
        and _placement(want, pinned=_pinned(have)) == _placement(have, pinned=_pinned(have))
        and _volumes_match(want.get("volumes", []), have.get("volumes", []), metadata.get("name", ""))
        and all(
            any(_container_matches(container, live, "hostNetwork" in have, limit_ranged) for live in have.get(key, []))
            for key in ("containers", "initContainers")
            for container in want.get(key, [])
        )
    )


def _within(part: Any, whole: Any) -> bool:
    """Whether `whole` is `part` with, at most, fields and list items added."""
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(_within(value, whole.get(key)) for key, value in part.items())
    if isinstance(part, list):
        return isinstance(whole, list) and all(any(_within(item, other) for other in whole) for item in part)
    return bool(part == whole)


def _container_matches(want: Json, have: Json, host_network: bool, limit_ranged: bool) -> bool:
    return (
        all(want.get(key) == have.get(key) for key in _EXACT_IN_CONTAINER)
        and all(_within(value, have.get(key)) for key, value in want.items() if key not in _APART_IN_CONTAINER)
        and all(variable in have.get("env", []) for variable in want.get("env", []))
        and all(_timing(want.get(probe)) == _timing(have.get(probe)) for probe in _PROBES)
        and (host_network or _host_ports(want) == _host_ports(have))
        and _resources_match(want.get("resources", {}), have.get("resources", {}), limit_ranged)
    )


def _timing(probe: Any) -> Json | None:
    """A probe without its action, which meshes rewrite."""
    return {key: probe[key] for key in probe if key not in _PROBE_ACTIONS} if isinstance(probe, dict) else None


def _host_ports(container: Json) -> list[int]:
    return [port["hostPort"] for port in container.get("ports", []) if "hostPort" in port]


def _resources_match(want: Json, have: Json, limit_ranged: bool) -> bool:
    limits = want.get("limits", {})
    for side, amounts in (("limits", limits), ("requests", limits | want.get("requests", {}))):
        live = have.get(side, {}) if side == "limits" else have.get("limits", {}) | have.get(side, {})
        # Webhooks add extended resources; only a LimitRange, which says so, adds the standard ones.
        added = [name for name in live if name not in amounts and "/" not in name]
        if not _within(amounts, live) or (added and not limit_ranged):
            return False
    return True


def _volumes_match(want: list[Json], have: list[Json], pod_name: str) -> bool:
    live = {volume.get("name"): volume for volume in have}
    for volume in want:
        found = live.get(volume.get("name"), {})
        # A StatefulSet's claim template takes the place of a volume of the same name.
        claimed = found.get("persistentVolumeClaim", {}).get("claimName") == f"{volume.get('name')}-{pod_name}"
        if not claimed and not _within(volume, found):
            return False
    return True


def _pinned(spec: Json) -> bool:
    """Whether the required node affinity names a node, as the DaemonSet controller rewrites it to."""
    terms = spec.get("affinity", {}).get("nodeAffinity", {}).get(REQUIRED, {}).get("nodeSelectorTerms", [])
    return any("matchFields" in term for term in terms)


def _placement(spec: Json, *, pinned: bool) -> list[Any]:
    """A pod's affinities and spread constraints, without the parts that are filled in for each pod."""
    affinity = spec.get("affinity", {})
    nodes = affinity.get("nodeAffinity", {})
    parts = [None if pinned else nodes.get(REQUIRED), nodes.get(PREFERRED)]
    parts.append([_unkeyed(constraint) for constraint in spec.get("topologySpreadConstraints", [])])
    for side in ("podAffinity", "podAntiAffinity"):
        terms = affinity.get(side, {})
        parts.append([_unkeyed(term) for term in terms.get(REQUIRED, [])])
        parts.append([(term.get("weight"), _unkeyed(term["podAffinityTerm"])) for term in terms.get(PREFERRED, [])])
    return parts


def _unkeyed(term: Json) -> Json:
    """A term without the requirements that the server derives from its matchLabelKeys."""
    keys = term.get("matchLabelKeys", []) + term.get("mismatchLabelKeys", [])
    if not keys:
        return term
    selector = term.get("labelSelector", {})
    kept = [requirement for requirement in selector.get("matchExpressions", []) if requirement.get("key") not in keys]
    return term | {"labelSelector": selector | {"matchExpressions": kept}}
