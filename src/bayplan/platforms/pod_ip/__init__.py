"""Pod addresses as a schedulable resource."""

from bayplan.cluster.state import Cluster
from bayplan.kube.coverage import SIMULATED, Coverage
from bayplan.kube.document import Document
from bayplan.kube.webhooks import MUTATING
from bayplan.platforms.declaration import Declaration
from bayplan.platforms.pod_ip.platform import PodIp
from bayplan.platforms.pod_ip.presence import MODE


def _coverage(cluster: Cluster, document: Document) -> Coverage:
    return {"": SIMULATED} if document.kind == MUTATING and MODE in document.obj.metadata.labels else {}


DECLARATION = Declaration("Pod addresses", hooks=[PodIp()], coverage=_coverage)
