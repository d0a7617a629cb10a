"""The Tigera operator, which sizes its Typha by the number of nodes."""

from bayplan.cluster.memory import Slot
from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.node import Node
from bayplan.kube.validation.objects import MAX_NODES
from bayplan.platforms.replicas.proportional import Ladder, Size
from bayplan.platforms.replicas.sizing import Setting, Wish, resize
from bayplan.simulation.run import Run
from bayplan.simulation.what_if import SetsReplicas

TYPHA = "deployment/calico-system/calico-typha"
_FOLLOWS: Slot[bool] = Slot()  # in the cluster's state: whether the steps below explained the count in the input
# One for every 200 nodes, and two to spare.
_STEPS = Ladder(nodes_to_replicas=((0, 1), (3, 2), (5, 3), *((n, n // 200 + 2) for n in range(400, MAX_NODES, 200))))


class TigeraOperator(SetsReplicas):
    def is_present(self, cluster: Cluster) -> bool:
        return _typha(cluster) is not None

    def reconcile(self, run: Run) -> bool:
        cluster, document = run.cluster, _typha(run.cluster)
        if document is None:
            return False
        counted, linux = cluster.nodes.cached("tigera", lambda: _count(cluster.nodes.all()))
        size = Size(counted, 0)
        wish = Wish(TYPHA, _STEPS.replicas(size), size, Setting(_STEPS, document, ("spec",)), "the Tigera operator")
        # Old releases had other steps.
        if not cluster.platform_state.setdefault(_FOLLOWS, wish.replicas == cluster.workloads[TYPHA].spec.replicas):
            cluster.note(TYPHA, "the Tigera operator sets its replicas by a rule that bayplan does not know")
            return False
        return linux >= wish.replicas and resize(run, wish, wish.replicas)


def _typha(cluster: Cluster) -> Document | None:
    document = cluster.workloads[TYPHA].document if TYPHA in cluster.workloads else None
    owner = document.obj.metadata.controller if document else None
    return document if owner and owner.kind == "Installation" else None


def _count(nodes: list[Node]) -> tuple[int, int]:
    """The nodes that it counts, ready or not, and how many of them run Linux."""
    counted = [n for n in nodes if not n.spec.unschedulable and n.labels.get("type") != "virtual-kubelet"]
    return len(counted), sum(node.labels.get("kubernetes.io/os") != "windows" for node in counted)
