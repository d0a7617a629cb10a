"""Dynamic provisioning: where a storage class can make a volume, and which nodes then reach it."""

from collections.abc import Iterable

from bayplan.cluster.drivers import runs_nowhere
from bayplan.cluster.nodes import Mask
from bayplan.cluster.state import Cluster
from bayplan.cluster.storage import claim_ref, driver_of
from bayplan.kube.document import Document
from bayplan.kube.meta import ObjectMeta
from bayplan.kube.node import HOSTNAME, ZONE_LABELS, Node
from bayplan.kube.selectors import NodeSelector, NodeSelectorTerm, Requirement, equal_to
from bayplan.kube.storage import (
    NO_PROVISIONER,
    Claim,
    CsiNode,
    CsiSource,
    PersistentVolume,
    PersistentVolumeSpec,
    StorageClass,
    VolumeNodeAffinity,
)

# These make a folder on the node that first uses the volume.
_NODE_LOCAL = ("rancher.io/local-path", "local-path-provisioner", "openebs.io/local", "microk8s.io/hostpath")


def can_provision(storage_class: StorageClass) -> bool:
    return storage_class.provisioner not in ("", NO_PROVISIONER)


def provisioning_nodes(cluster: Cluster, storage_class: StorageClass) -> Mask:
    if not can_provision(storage_class) or runs_nowhere(cluster, driver_of(storage_class)):
        return cluster.nodes.only(())
    terms = tuple(
        NodeSelectorTerm(tuple(Requirement(each.key, "In", each.values) for each in term.match_label_expressions))
        for term in storage_class.allowed_topologies
    )
    return cluster.nodes.matching_any(NodeSelector(terms) if terms else None)


def provision(cluster: Cluster, claim: Claim, node: Node) -> PersistentVolume:
    """A new volume in this node's part of the cluster."""
    namespace, name = claim.metadata.namespace or "default", claim.metadata.name
    driver = cluster.storage.driver(claim_ref(namespace, name))
    keys = _topology_keys(cluster, claim, driver, node)
    place = equal_to({key: node.labels[key] for key in keys if key in node.labels}).requirements
    spec = PersistentVolumeSpec(
        access_modes=claim.spec.access_modes,
        csi=CsiSource(driver),
        node_affinity=VolumeNodeAffinity(NodeSelector((NodeSelectorTerm(place),)) if place else None),
    )
    return PersistentVolume(metadata=ObjectMeta(name=f"pvc-{namespace}-{name}"), spec=spec)


def _topology_keys(cluster: Cluster, claim: Claim, driver: str, node: Node) -> Iterable[str]:
    """The node labels that a new volume is tied to, from the best evidence at hand."""
    if driver.endswith(_NODE_LOCAL):
        return [HOSTNAME]
    if csi_node := cluster.objects.get("CSINode", f"csinode/{node.name}"):
        for installed in csi_node.view(CsiNode).spec.drivers:
            if installed.name == driver:
                return installed.topology_keys
    storage_class = cluster.storage.storage_class(claim)
    assert storage_class is not None
    precedents = cluster.objects.derived("PersistentVolume", _keys_by_class)
    if storage_class.metadata.name in precedents:
        return precedents[storage_class.metadata.name]
    if storage_class.allowed_topologies:
        return [each.key for term in storage_class.allowed_topologies for each in term.match_label_expressions]
    if not cluster.storage.waits_for_pod(claim) or "ReadWriteMany" in claim.spec.access_modes or not node.zone:
        return []
    reason = "estimate: nothing in the input says where its volumes can be reached; assumed within their zone"
    cluster.note(f"storageclass/{storage_class.metadata.name}", reason)
    return [key for key in ZONE_LABELS if key in node.labels][:1]


def _keys_by_class(volumes: Iterable[Document]) -> dict[str, list[str]]:
    keys = {}
    for document in volumes:
        volume = document.view(PersistentVolume)
        required = volume.spec.node_affinity.required or NodeSelector()
        keys[volume.class_name] = [r.key for term in required.node_selector_terms for r in term.match_expressions]
    return keys
