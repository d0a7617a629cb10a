"""Signs that a dump shows only some of its cluster's pods. A sketch is whole, whatever it leaves out."""

from collections.abc import Iterator

from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.kube.document import Document
from bayplan.kube.meta import value_at
from bayplan.kube.workloads import WorkloadObject
from bayplan.results.words import agree, listed


def lacking_pods(cluster: Cluster, nodes: list[Document], pods: list[Document]) -> str:
    """What shows that pods are missing from a freshly loaded cluster; empty if nothing does."""
    if not any(node.obj.metadata.uid for node in nodes):
        return ""
    if short := list(_short_of_pods(cluster)):
        return f"the status of {listed(short)} {agree(len(short), 'counts', 'count')} pods that are not in the input"
    # Real nodes run system pods. With only those, the cluster may simply be new.
    namespaces = {pod.namespace for pod in pods}
    if len(namespaces) > 1 or namespaces == {"kube-system"}:
        return ""
    if not value_at(nodes[0].data, ("status", "nodeInfo", "containerRuntimeVersion")):
        return ""
    return f"the input has only the pods of namespace {namespaces.pop()}" if namespaces else "the input has no pods"


def _short_of_pods(cluster: Cluster) -> Iterator[str]:
    for ref, workload in cluster.workloads.items():
        if len(cluster.pods.of(ref)) < _counted(workload):
            yield ref


def _counted(workload: Workload) -> int:
    """Pods that are neither a rollout's surge nor on their way out, which may go while a dump is being taken."""
    if workload.document is None or not isinstance(workload.document.obj, WorkloadObject):
        return 0
    status = workload.document.obj.status
    if workload.traits.per_node:
        return status.current_number_scheduled or 0
    return min(status.replicas or 0, workload.spec.replicas)
