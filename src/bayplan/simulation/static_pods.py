"""Static pods belong to their node: they go with it, and a new node of the same pool brings its own."""

import dataclasses

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.kube.kinds import make_ref
from bayplan.kube.node import Node
from bayplan.kube.traits import POD
from bayplan.kube.well_known import pool_of
from bayplan.kube.workloads import WorkloadSpec


def remember(cluster: Cluster) -> None:
    """A node may be removed before its successor comes."""
    for ref, workload in cluster.workloads.items():
        if not workload.traits.bare:
            continue
        for pod in cluster.pods.of(ref):
            if pod.static and pod.row >= 0:
                _record(cluster, pod)


def follow_nodes(cluster: Cluster, known: int) -> None:
    """The nodes in rows from `known` on are new."""
    if not cluster.static_pods:
        return
    for name in cluster.static_pods.keys() - cluster.nodes.rows.keys():
        for pod in cluster.static_pods[name].values():
            cluster.workloads.pop(pod.cls.owner, None)
    usual: dict[str, dict[str, Pod]] = {}
    for node in cluster.nodes.by_row[known:]:
        if node.name not in cluster.nodes.rows:
            continue
        pool = pool_of(node)
        if pool not in usual:
            usual[pool] = _usual(cluster, [peer for peer in cluster.nodes.by_row[:known] if pool_of(peer) == pool])
        for manifest, model in usual[pool].items():
            _start(cluster, node, f"{manifest}-{node.name}", model)


def _usual(cluster: Cluster, peers: list[Node]) -> dict[str, Pod]:
    """Those that all the nodes being replaced have in common, or failing that the whole pool."""
    models = [peer for peer in peers if peer.spec.unschedulable] or peers
    if not models:
        return {}
    first, *others = (cluster.static_pods.get(node.name, {}) for node in models)
    return {manifest: pod for manifest, pod in first.items() if all(manifest in other for other in others)}


def _start(cluster: Cluster, node: Node, name: str, model: Pod) -> None:
    ref = make_ref("Pod", model.cls.namespace, name)
    cluster.workloads[ref] = Workload(ref, POD, model.cls.namespace, name, WorkloadSpec())
    pod = cluster.create(dataclasses.replace(model.cls, owner=ref), name, node.name)
    cluster.bind(pod, cluster.nodes.rows[node.name])
    _record(cluster, next(iter(cluster.pods.of(ref))))


def _record(cluster: Cluster, pod: Pod) -> None:
    """The kubelet names a static pod after its manifest and its node."""
    manifest = pod.name.removesuffix(f"-{pod.node}")
    cluster.static_pods[pod.node] = cluster.static_pods.get(pod.node, {}) | {manifest: pod}
