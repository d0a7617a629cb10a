"""The pods that an autoscaler would look at."""

from bayplan.cluster.memory import Slot
from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.kube.meta import find_condition
from bayplan.kube.pod import PodObject
from bayplan.scheduler.scheduler import profile_for
from bayplan.simulation.observed import unix_time

OVERDUE_SECONDS = 600
_RECONFIGURED: Slot[bool] = Slot()


def unschedulable(cluster: Cluster) -> list[Pod]:
    """The pods that the scheduler has turned down and that any node could take, largest first."""
    pods = [
        pod
        for pod in cluster.pods.unbound.values()
        if pod.row < 0 and not pod.target and not pod.cls.spec.scheduling_gates and profile_for(cluster, pod.cls)
    ]
    return sorted(pods, key=_packing_order)


def waited(cluster: Cluster, pod: Pod) -> float:
    """For how many seconds the input shows a pod Pending; 0 if it does not tell."""
    if pod.seen is None or pod.seen.obj.metadata.creation_timestamp is None:
        return 0
    turned_down = find_condition(pod.seen.view(PodObject).status.conditions, "PodScheduled")
    if turned_down and turned_down.last_transition_time:
        return min(-pod.created, cluster.captured_at - unix_time(turned_down.last_transition_time))
    return -pod.created


def overdue(cluster: Cluster, pods: list[Pod]) -> dict[tuple[str, str], Pod]:
    """For each template, a pod that the real autoscaler has evidently not helped. Its like would fare no better."""
    if cluster.platform_state.get(_RECONFIGURED):
        return {}
    return {template_of(pod): pod for pod in pods if waited(cluster, pod) > OVERDUE_SECONDS}


def template_of(pod: Pod) -> tuple[str, str]:
    return pod.cls.owner, pod.cls.revision


def forget_waiting(cluster: Cluster) -> None:
    """The autoscaler's settings have changed, so what it failed to do before no longer says anything."""
    cluster.platform_state[_RECONFIGURED] = True


def _packing_order(pod: Pod) -> tuple[int, int, int, str, int]:
    cls = pod.cls
    return -cls.priority, -cls.requests.get("cpu", 0), -cls.requests.get("memory", 0), cls.owner, pod.id
