"""What keeps a bound pod from starting. Each cause is a value of `Pod.cannot_start`; platforms have their own."""

from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from msgspec.structs import replace

from bayplan.cluster import configuration
from bayplan.cluster.attachments import ATTACHED_ELSEWHERE, attached_elsewhere
from bayplan.cluster.drivers import runs_nowhere
from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.cluster.storage import claim_refs
from bayplan.kube.pod import PodObject

NO_DRIVER, NO_CONFIGURATION = "no-driver", "no-configuration"
# What such a pod waits for.
CAUSES = {
    NO_DRIVER: "a CSI driver that runs on no node",
    ATTACHED_ELSEWHERE: "a volume that is attached to another node",
    NO_CONFIGURATION: "a missing Secret, ConfigMap or key",
}


def start(cluster: Cluster, pods: Iterable[Pod]) -> None:
    """Running pods that are not ready, each named once."""
    may_lack_configuration = configuration.can_tell(cluster)  # only that, or a claim, can hold a pod back
    for cls, alike in groupby(pods, key=attrgetter("cls")):
        if not (may_lack_configuration or cls.claims):
            olds = list(alike)
            cluster.swap_alike(olds, [replace(pod, ready_since=cluster.now) for pod in olds])
            continue
        for pod in alike:
            if not _hold(cluster, pod):
                cluster.swap(pod, replace(pod, ready_since=cluster.now))


def hold_seen(cluster: Cluster, pod: Pod) -> None:
    """A pod that the input shows bound and still Pending may be waiting for one of these causes."""
    if pod.running and pod.row >= 0 and pod.seen and pod.seen.view(PodObject).status.phase == "Pending":
        _hold(cluster, pod)


def retry(cluster: Cluster) -> None:
    """Let go of the pods whose cause has gone. They try to start again, and may meet another."""
    held, cluster.held = cluster.held, {}
    for pod in cluster.pods.still_there(held.values()):
        if _cause(cluster, pod) == pod.cannot_start:
            cluster.held[pod.id] = pod
        elif not pod.terminating:
            cluster.swap(pod, replace(pod, cannot_start=""))


def absent_drivers(cluster: Cluster, pod: Pod) -> list[str]:
    """A node without a CSINode, such as a new one, shows nothing of its drivers."""
    if not cluster.objects.get("CSINode", f"csinode/{pod.node}"):
        return []
    return [driver for driver in map(cluster.storage.driver, claim_refs(pod.cls)) if runs_nowhere(cluster, driver)]


def _hold(cluster: Cluster, pod: Pod) -> bool:
    if cause := _cause(cluster, pod):
        cluster.held[pod.id] = pod
        cluster.swap(pod, replace(pod, cannot_start=cause))
    return bool(cause)


def _cause(cluster: Cluster, pod: Pod) -> str:
    cls = pod.cls
    if cls.claims and absent_drivers(cluster, pod):
        return NO_DRIVER
    if cls.claims and attached_elsewhere(cluster, pod):
        return ATTACHED_ELSEWHERE
    if configuration.can_tell(cluster) and configuration.missing(cluster, cls.namespace, cls.spec):
        return NO_CONFIGURATION
    return ""
