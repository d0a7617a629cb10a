"""Refuse a cluster that is too large to simulate, before its nodes and pods are made."""

from collections import Counter
from collections.abc import Mapping

from bayplan.cluster.state import Cluster
from bayplan.controllers import daemon_set, replica_set
from bayplan.kube.document import Document, InputError
from bayplan.kube.meta import FieldPath
from bayplan.kube.node import NODE_GROUP, NodeGroupObject
from bayplan.kube.validation.objects import MAX_NODES
from bayplan.kube.validation.workloads import MAX_REPLICAS


def check_nodes(cluster: Cluster, resized: Mapping[str, int]) -> None:
    """Counts the nodes that there are, and those that groups are about to add."""
    groups = {document.name: document for document in cluster.objects.all("NodeGroup")}
    sizes = {name: document.view(NodeGroupObject).spec.count for name, document in groups.items()} | dict(resized)
    members = Counter(node.labels.get(NODE_GROUP) for node in cluster.nodes.all())
    total = members.total() + sum(max(size - members[name], 0) for name, size in sizes.items())
    if total > MAX_NODES:
        largest = max(sizes, key=sizes.__getitem__, default="")
        raise _too_many(
            total, "nodes", MAX_NODES, None if largest in resized else groups.get(largest), ("spec", "count")
        )


def check_pods(cluster: Cluster) -> None:
    """Counts the pods that workloads ask for."""
    daemons = [workload for workload in cluster.workloads.values() if workload.traits.per_node]
    wanted = {ref: max(replica_set.desired(w), 0) for ref, w in cluster.workloads.items() if not w.traits.per_node}
    if sum(wanted.values()) + len(daemons) * len(cluster.nodes) <= MAX_REPLICAS:
        return
    wanted |= {each.ref: int(daemon_set.placement(cluster, each).should_run.sum()) for each in daemons}
    if (total := sum(wanted.values())) > MAX_REPLICAS:
        largest = cluster.workloads[max(wanted, key=wanted.__getitem__)]
        raise _too_many(total, "pods", MAX_REPLICAS, largest.document, ())


def _too_many(total: int, what: str, limit: int, largest: Document | None, field: FieldPath) -> InputError:
    cause = f"the cluster would have {total:,} {what}, and the limit is {limit:,}"
    return largest.error(f"{cause}; this has the most", field) if largest else InputError(cause)
