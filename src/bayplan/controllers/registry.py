"""Which controller looks after which kind, and how many pods each wants."""

from collections.abc import Callable, Sequence

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.controllers import daemon_set, deployment, node_lifecycle, progressive, replica_set, stateful_set, unknown
from bayplan.controllers.manager import Manager

# By `Traits.like`, in the order in which they act. Each is told which of the workload's pods changed since it last ran.
CONTROLLERS: dict[str, Callable[[Manager, Workload, Sequence[Pod]], None]] = {
    "DaemonSet": daemon_set.sync,
    "StatefulSet": stateful_set.sync,
    "Deployment": deployment.sync,
    "Progressive": progressive.sync,
    "ReplicaSet": replica_set.sync,
    "Job": replica_set.sync,
    "": unknown.sync,
}


def desired(cluster: Cluster, workload: Workload) -> int:
    if workload.traits.identity:
        return workload.spec.replicas - len(workload.absent_from)
    if not workload.traits.per_node:
        return replica_set.desired(workload)
    # Pods that a taint lets stay are wanted too; those on nodes that are down are nobody's fault.
    where, pods = daemon_set.placement(cluster, workload), list(cluster.pods.of(workload.ref))
    staying = where.may_stay & cluster.nodes.only(pod.node for pod in pods if not pod.terminating)
    elsewhere = sum(pod.running and pod.row < 0 for pod in pods)
    return int(((where.should_run | staying) & ~node_lifecycle.down(cluster)).sum()) + elsewhere
