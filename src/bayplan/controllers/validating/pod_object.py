"""A class's pod with all its fields, for the rules that read more than scheduling does."""

import msgspec

from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Revision, Workload
from bayplan.kube.digests import digest
from bayplan.kube.document import Document, without_nulls
from bayplan.kube.meta import Json, value_at
from bayplan.kube.pod import Container, Resources
from bayplan.kube.pod_security import RESTRICTED_CONTEXT
from bayplan.kube.quantity import ResourceList, parse_quantity
from bayplan.kube.stored import as_stored
from bayplan.kube.traits import traits_of

_CONTAINERS = ("initContainers", "containers")
_UNKNOWN_IMAGE = digest("", "")  # rules treat it as any other value that they cannot see
_TOKEN_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"


def pod_object(cluster: Cluster, workload: Workload, cls: PodClass) -> Json | None:
    """As validating admission sees it. None if the input shows neither its whole template nor a pod made from that."""
    written = cls.manifest or template_pod(workload, cls)
    live = _live_and_written(workload)
    if written is None or (workload.partial_template and not live):
        return None
    pod = as_stored(as_admitted(written, cls))
    spec = pod["spec"]
    for key, containers in zip(_CONTAINERS, (cls.spec.init_containers, cls.spec.containers), strict=True):
        if containers:
            spec[key] = [_container(each, spec, live) for each in containers]
    if live:
        spec["securityContext"] = _added_context(*live) | spec["securityContext"]
    _add_account(cluster, spec, cls)
    metadata = pod["metadata"]
    metadata.setdefault("name", metadata.get("generateName", "") + ("0" if workload.traits.identity else "xxxxx"))
    return pod


def template_pod(workload: Workload, cls: PodClass) -> Json | None:
    """The Pod that a controller sends for this class, before the API server has touched it."""
    revision = next((each for each in workload.revisions if each.hash == cls.revision), None)
    written = without_nulls(_template(workload, revision))
    if written is None:
        return None
    pod = pod_from(workload, written, cls.revision)
    if not cls.spec.node_name:
        pod["spec"].pop("nodeName", None)
    return pod


def pod_from(workload: Workload, written: Json, revision_hash: str) -> Json:
    """A pod of this template, named and owned as the workload's controller has it."""
    metadata = {key: each for key, each in (written.get("metadata") or {}).items() if key in ("labels", "annotations")}
    metadata["namespace"] = workload.namespace
    if workload.traits.bare:
        metadata["name"] = workload.name
    else:
        by_set = workload.traits.replica_sets
        kind, name = ("ReplicaSet", f"{workload.name}-{revision_hash}") if by_set else (workload.kind, workload.name)
        metadata |= {"generateName": f"{name}-", "ownerReferences": [owner_reference(kind, name)]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": dict(written.get("spec") or {})}


def as_admitted(pod: Json, cls: PodClass) -> Json:
    """With what the API server adds before it calls any webhook. Whatever the pod says itself stays."""
    spec, admitted = dict(pod["spec"]), cls.spec
    defaults = {container.name: container.resources for container in admitted.containers + admitted.init_containers}

    def completed(container: Json) -> Json:
        own, given = container.get("resources") or {}, defaults.get(container.get("name", ""), Resources())
        sides = {
            "limits": _spelt(given.limits) | own.get("limits", {}),
            "requests": _spelt(given.requests) | own.get("limits", {}) | own.get("requests", {}),
        }
        return container | {"resources": {side: amounts for side, amounts in sides.items() if amounts}}

    spec |= {key: list(map(completed, spec[key])) for key in _CONTAINERS if key in spec}
    own = spec.get("tolerations", [])
    keys = {toleration.get("key", "") for toleration in own}
    spec["tolerations"] = own + [msgspec.to_builtins(each) for each in admitted.tolerations if each.key not in keys]
    if admitted.node_selector:
        spec["nodeSelector"] = admitted.node_selector | spec.get("nodeSelector", {})
    if admitted.priority_class_name:
        spec.setdefault("priorityClassName", admitted.priority_class_name)
    if spec.get("priorityClassName", "") == admitted.priority_class_name:
        spec["priority"] = cls.priority
    metadata = pod["metadata"] | {"labels": cls.labels | pod["metadata"].get("labels", {})}
    return pod | {"metadata": metadata, "spec": {"schedulerName": admitted.scheduler_name} | spec}


def owner_reference(kind: str, name: str) -> Json:
    return {"apiVersion": "batch/v1" if kind == "Job" else "apps/v1", "kind": kind, "name": name, "controller": True}


def template_in(document: Document | None) -> Json | None:
    found = value_at(document.data, traits_of(document.kind).template_field) if document else None
    return found if value_at(found, ("spec", "containers")) else None


def _template(workload: Workload, revision: Revision | None) -> Json | None:
    """Where the template is not in the input, one of its pods stands in."""
    if revision is None:
        return template_in(workload.document)
    current = workload.document if revision.digest == workload.digest else None
    return template_in(current) or template_in(revision.origin) or template_in(revision.sample)


def _live_and_written(workload: Workload) -> tuple[Json, Json] | None:
    """The specs of a live pod and of its template. What lies between them is the work of the cluster's webhooks."""
    for revision in reversed(workload.revisions):
        if live := template_in(revision.sample):
            return without_nulls(live["spec"]), (template_in(revision.origin) or live)["spec"]
    return None


def _container(typed: Container, spec: Json, live: tuple[Json, Json] | None) -> Json:
    own = _named(spec, typed.name)
    seen, written = (_named(each, typed.name) for each in live or ({}, {}))
    if own and seen and written and (added := _added_context(seen, written)):
        own |= {"securityContext": added | own.get("securityContext", {})}
    # Of a container that a simulated webhook adds, only the typed fields are known. The rest is taken to be harmless.
    context = RESTRICTED_CONTEXT | msgspec.to_builtins(typed.security_context)
    container = own or seen or {"name": typed.name, "image": typed.image or _UNKNOWN_IMAGE, "securityContext": context}
    stated = container.get("resources") or {}
    sides = {side: _spelt(getattr(typed.resources, side), stated.get(side)) for side in ("limits", "requests")}
    return container | {"resources": {side: amounts for side, amounts in sides.items() if amounts}}


def _named(spec: Json, name: str) -> Json:
    return next((each for key in _CONTAINERS for each in spec.get(key) or () if each.get("name") == name), {})


def _added_context(live: Json, written: Json) -> Json:
    stated = written.get("securityContext") or {}
    return {key: value for key, value in (live.get("securityContext") or {}).items() if key not in stated}


def _add_account(cluster: Cluster, spec: Json, cls: PodClass) -> None:
    spec["serviceAccountName"] = spec["serviceAccount"] = cls.spec.account
    account = cluster.objects.get("ServiceAccount", f"serviceaccount/{cls.namespace}/{cls.spec.account}")
    by_account = account is None or account.data.get("automountServiceAccountToken") is not False
    volumes = spec.get("volumes", [])
    mounted = any(str(volume.get("name")).startswith("kube-api-access-") for volume in volumes)
    if mounted or not spec.get("automountServiceAccountToken", by_account):
        return
    name, token = "kube-api-access-xxxxx", {"serviceAccountToken": {"path": "token", "expirationSeconds": 3607}}
    spec["volumes"] = [*volumes, {"name": name, "projected": {"defaultMode": 0o644, "sources": [token]}}]
    for container in (each for key in _CONTAINERS for each in spec.get(key, ())):
        mount = {"name": name, "mountPath": _TOKEN_PATH, "readOnly": True}
        container["volumeMounts"] = [*container.get("volumeMounts", ()), mount]


def _spelt(amounts: ResourceList, stated: Json | None = None) -> Json:
    """An amount that is as it was stated keeps its spelling."""
    spelt = {name: f"{milli}m" if milli % 1000 else str(milli // 1000) for name, milli in amounts.items()}
    return spelt | {name: text for name, text in (stated or {}).items() if parse_quantity(text) == amounts.get(name)}
