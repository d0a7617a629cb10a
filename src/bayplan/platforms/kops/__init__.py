"""kOps: nodes from its Cluster and InstanceGroups, the Typha of its Calico add-on, and its rolling update."""

from bayplan.cluster.state import Cluster
from bayplan.kube.coverage import SIMULATED, Coverage, unknown
from bayplan.kube.document import Document
from bayplan.platforms.declaration import Declaration
from bayplan.platforms.kops.hooks import Kops
from bayplan.platforms.kops.kinds import GROUP_KINDS, KINDS


def _coverage(cluster: Cluster, document: Document) -> Coverage:
    if document.kind not in KINDS:
        return {}
    if cluster.objects.get(document.kind, document.ref) is None:
        return {"": SIMULATED if document.kind in GROUP_KINDS else unknown("the whole cluster goes with it")}
    from bayplan.platforms.kops.effects import coverage

    return coverage(document)


# It declares no kinds: its objects are in a state store, not in the cluster.
DECLARATION = Declaration("kOps", hooks=[Kops()], coverage=_coverage)
