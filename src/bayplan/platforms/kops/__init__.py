"""kOps: nodes from its Cluster and InstanceGroups, the Typha of its Calico add-on, and its rolling update."""

from bayplan.cluster.state import Cluster
from bayplan.kube.coverage import SIMULATED, Coverage
from bayplan.kube.document import Document
from bayplan.platforms.declaration import Declaration
from bayplan.platforms.kops.hooks import Kops
from bayplan.platforms.kops.kinds import KINDS


def _coverage(cluster: Cluster, document: Document) -> Coverage:
    return {"": SIMULATED} if document.kind in KINDS else {}


DECLARATION = Declaration(
    "kOps", hooks=[Kops()], coverage=_coverage
)  # its objects are in a state store, not in the cluster
