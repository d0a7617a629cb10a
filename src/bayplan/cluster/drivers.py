"""Which CSI drivers the cluster has."""

from collections.abc import Iterable

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.kinds import object_id
from bayplan.kube.storage import CsiNode, PersistentVolume

# It is built into the nodes of EKS Auto Mode, and there may be none of those yet.
_COMES_WITH_NODES = "ebs.csi.eks.amazonaws.com"


def is_csi(cluster: Cluster, provisioner: str) -> bool:
    """Other provisioners, such as rancher.io/local-path, attach nothing and appear in no CSINode."""
    objects = cluster.objects
    return (
        ("csi" in provisioner and "/" not in provisioner)
        or objects.get("CSIDriver", f"csidriver/{provisioner}") is not None
        or provisioner in objects.derived("CSINode", _registered)
        or provisioner in objects.derived("PersistentVolume", _in_volumes)
    )


def runs_nowhere(cluster: Cluster, driver: str) -> bool:
    """The input has CSINodes, none lists this driver, and nothing is about to install it."""
    objects = cluster.objects
    if not objects.has("CSINode") or driver in objects.derived("CSINode", _registered) or driver == _COMES_WITH_NODES:
        return False
    applied = object_id("CSIDriver", "", driver) in cluster.last_applied
    return is_csi(cluster, driver) and not applied and not _has_node_plugin(cluster, driver)


def _has_node_plugin(cluster: Cluster, driver: str) -> bool:
    """A driver's DaemonSet keeps its socket in a folder of the driver's name."""
    daemons = (workload.spec.template.spec for workload in cluster.workloads.values() if workload.traits.per_node)
    return any(volume.host_path and driver in volume.host_path.path for spec in daemons for volume in spec.volumes)


def _registered(csi_nodes: Iterable[Document]) -> set[str]:
    return {driver.name for document in csi_nodes for driver in document.view(CsiNode).spec.drivers}


def _in_volumes(volumes: Iterable[Document]) -> set[str]:
    sources = (document.view(PersistentVolume).spec.csi for document in volumes)
    return {source.driver for source in sources if source}
