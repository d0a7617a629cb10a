"""Of which kinds the input evidently holds every object, so that one which is absent does not exist."""

from bayplan.cluster.configuration import is_accounted_for
from bayplan.cluster.state import Cluster
from bayplan.kube import snapshot
from bayplan.kube.configuration import SECRET, needs
from bayplan.kube.document import Document
from bayplan.kube.kinds import object_id


def listed(cluster: Cluster) -> frozenset[tuple[str, str]]:
    """For `Cluster.listed`."""
    found = {(document.kind, document.namespace) for document in cluster.objects if _shows_listing(document)}
    found -= {(SECRET, namespace) for namespace in _with_some_secrets(cluster)}
    namespaces = [document.name for document in cluster.objects.all("Namespace")]
    kinds = {kind for kind, _ in found if namespaces and all((kind, name) in found for name in namespaces)}
    everywhere = kinds & {"ServiceAccount", "ConfigMap"}
    if cluster.objects.has(snapshot.KIND) and cluster.objects.has("Service"):
        everywhere.add("Service")
    return frozenset(found | {(kind, "*") for kind in everywhere})


def _shows_listing(document: Document) -> bool:
    """Every namespace is given these two by itself, and nobody asks for them by name."""
    if document.kind == "ServiceAccount":
        return document.name == "default"
    if document.kind == "ConfigMap":
        return document.name == "kube-root-ca.crt"
    return True


def _with_some_secrets(cluster: Cluster) -> set[str]:
    """Namespaces with only the Secrets that someone wrote down: the cluster is live, or its workloads use others."""
    secrets = cluster.objects.all(SECRET)
    written = {each.namespace for each in secrets} - {each.namespace for each in secrets if each.obj.metadata.uid}
    if cluster.objects.has(snapshot.KIND):
        return written
    used = {
        object_id(SECRET, workload.namespace, need.name)
        for workload in cluster.workloads.values()
        if workload.namespace in written
        for need in needs(workload.spec.template.spec)
        if need.kind == SECRET
    }
    return {secret.namespace for secret in used if not is_accounted_for(cluster, secret)}
