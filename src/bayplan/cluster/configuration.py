"""Which Secrets, ConfigMaps and keys the input shows to be missing. Most inputs show nothing of the sort."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from bayplan.cluster.memory import Slot
from bayplan.cluster.state import Cluster
from bayplan.kube.configuration import CONFIG_KINDS, SECRET, Need, keys_of, needs
from bayplan.kube.diff import Diff
from bayplan.kube.document import Document
from bayplan.kube.kinds import ObjectId
from bayplan.kube.meta import value_at
from bayplan.kube.pod import PodSpec
from bayplan.kube.traits import traits_of
from bayplan.kube.trees import under

# Where these name the Secret that they make. Without that field, it has their own name.
_SECRET_MAKERS = {
    "ExternalSecret.external-secrets.io": ("spec", "target", "name"),
    "SealedSecret.bitnami.com": ("spec", "template", "metadata", "name"),
    "Certificate.cert-manager.io": ("spec", "secretName"),
}
# Custom kinds that often share an application's name, and make no Secret or ConfigMap.
_MAKES_NONE = re.compile(r"Monitor\.|Rule\.|Route\.|istio\.io|keda\.sh|autoscaling\.k8s\.io|\.bayplan")
_FILLED_IN_LATER = re.compile(r"service-account\.name|secret-generator|replicate-from|reflects|inject-cabundle")


class _History(NamedTuple):
    """What steps did that the cluster's objects no longer show."""

    removed: frozenset[ObjectId] = frozenset()  # deleted, or emptied of every key
    jobs: frozenset[Document] = frozenset()  # a Helm hook may make a Secret, and then be gone


_HISTORY: Slot[_History] = Slot()
_NO_HISTORY = _History()


def read_changes(cluster: Cluster, diffs: Iterable[Diff]) -> None:
    removed, jobs = set(_history(cluster).removed), set(_history(cluster).jobs)
    for diff in diffs:
        if diff.id.kind in CONFIG_KINDS:
            emptied = diff.before and diff.after and keys_of(diff.before) and not keys_of(diff.after)
            if diff.action == "delete" or emptied:
                removed.add(diff.id)
        elif diff.after and traits_of(diff.id.kind).finishes:
            jobs.add(diff.after)
    cluster.platform_state[_HISTORY] = _History(frozenset(removed), frozenset(jobs))


def can_tell(cluster: Cluster) -> bool:
    return any(map(cluster.objects.has, CONFIG_KINDS)) or bool(_history(cluster).removed)


def missing(cluster: Cluster, namespace: str, spec: PodSpec) -> list[Need]:
    return [need for need in needs(spec) if _is_missing(cluster, ObjectId(need.kind, namespace, need.name), need.key)]


def is_accounted_for(cluster: Cluster, target: ObjectId) -> bool:
    return cluster.has(target) or _is_made(cluster, target) or _may_be_made(cluster, target)


def describe(cluster: Cluster, namespace: str, need: Need) -> str:
    if cluster.objects.get(need.kind, ObjectId(need.kind, namespace, need.name).ref):
        return f"{need.kind} {need.name} has no key {need.key}"
    return f"{need.kind} {need.name} does not exist in namespace {namespace}"


def _history(cluster: Cluster) -> _History:
    return cluster.platform_state.get(_HISTORY, _NO_HISTORY)


def _is_missing(cluster: Cluster, target: ObjectId, key: str) -> bool:
    removed, document = target in _history(cluster).removed, cluster.objects.get(target.kind, target.ref)
    if document:
        absent = bool(key) and key not in keys_of(document) and (removed or not _is_placeholder(document))
    else:
        absent = removed or (cluster.lacks(target) and not _may_be_made(cluster, target))
    return absent and not _is_made(cluster, target)


def _is_placeholder(document: Document) -> bool:
    """A controller is to add its keys."""
    metadata = document.obj.metadata
    return not (metadata.uid or keys_of(document)) or any(map(_FILLED_IN_LATER.search, metadata.annotations))


def _is_made(cluster: Cluster, target: ObjectId) -> bool:
    return any(
        target == (SECRET, maker.namespace, value_at(maker.data, field) or maker.name)
        for kind, field in _SECRET_MAKERS.items()
        for maker in cluster.objects.all(kind)
    )


def _may_be_made(cluster: Cluster, target: ObjectId) -> bool:
    custom = [kind for kind in cluster.objects.kinds() if "." in kind and kind not in _SECRET_MAKERS]
    kinds = ["Ingress", *(kind for kind in custom if not _MAKES_NONE.search(kind))]
    documents = [*(each for kind in kinds for each in cluster.objects.all(kind)), *_history(cluster).jobs]
    return any(_may_make(each, target) for each in documents if each.obj.metadata.namespace in ("", target.namespace))


def _may_make(document: Document, target: ObjectId) -> bool:
    spec = document.data.get("spec")
    if traits_of(document.kind).finishes:
        return _mentions([*under(spec, "command"), *under(spec, "args")], target.name)
    # An operator calls what it makes after its resource, or as that says. So does cert-manager for an Ingress.
    operator = "." in document.kind and document.namespace == target.namespace
    return (operator and f"{target.name}-".startswith(f"{document.name}-")) or _mentions(spec, target.name)


def _mentions(value: object, name: str) -> bool:
    return name in re.findall(r"[\w.-]+", repr(value))
