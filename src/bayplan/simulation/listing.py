"""Of which kinds the input evidently holds every object, so that one which is absent does not exist."""

from bayplan.cluster.state import Cluster
from bayplan.kube import snapshot
from bayplan.kube.document import Document


def listed(cluster: Cluster) -> frozenset[tuple[str, str]]:
    """For `Cluster.listed`."""
    found = {(document.kind, document.namespace) for document in cluster.objects if _shows_listing(document)}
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
    if document.kind == "ConfigMap" and document.obj.metadata.uid:
        return document.name == "kube-root-ca.crt"
    return True
