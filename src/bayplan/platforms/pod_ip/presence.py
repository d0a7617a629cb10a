"""Whether the controller's pod address duty runs in a cluster, as far as the input shows."""

from collections.abc import Iterable
from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.platforms.autoscalers import has_node_autoscaler
from bayplan.platforms.aws.labels import POD_IP
from bayplan.platforms.pod_ip.rules import OPTED_IN

# The chart repeats the controller's flags as labels on its pods, because a snapshot drops arguments.
MODE = "bayplan/pod-ip-mode"
DECLARED = "bayplan/pod-ip-declared"


class Presence(NamedTuple):
    mode: str = "off"  # or on, or retire
    injects: bool = False
    own_namespace: str = ""
    seen: bool = False  # the controller is in the input, or was before a step deleted it


def opted_in(cluster: Cluster) -> list[str]:
    return cluster.objects.derived("Namespace", _opted_in)


def shows_signs(cluster: Cluster) -> bool:
    if opted_in(cluster) or cluster.nodes.allocatable(POD_IP).any():
        return True
    return any(each.spec.template.metadata.labels.get(MODE, "off") != "off" for each in cluster.workloads.values())


def find_presence(cluster: Cluster, before: Presence) -> Presence:
    presence, declared = _of_controller(cluster, before)
    injects = presence.mode == "on" and (declared or not has_node_autoscaler(cluster))
    for name in opted_in(cluster):
        if presence.mode == "on" and not injects:
            reason = f"its pods get no {POD_IP}: a node autoscaler runs, and podIP.declaredToAutoscaler is not set"
            cluster.note(f"namespace/{name}", reason)
        elif not presence.seen and injects:
            cluster.note(f"namespace/{name}", "estimate: bayplan controller is taken to run with --pod-ip=on")
        elif not presence.seen:
            cluster.note(f"namespace/{name}", f"no node advertises {POD_IP}, so that label is taken to do nothing")
    return presence._replace(injects=injects)


def _of_controller(cluster: Cluster, before: Presence) -> tuple[Presence, bool]:
    """Also whether the resource is declared to the node autoscaler."""
    for workload in cluster.workloads.values():
        labels = workload.spec.template.metadata.labels
        if MODE in labels:
            mode = labels[MODE] if workload.spec.replicas else "off"
            return Presence(mode, own_namespace=workload.namespace, seen=True), labels.get(DECLARED) == "true"
    if before.seen:
        return Presence(seen=True), False
    # The nodes of a dump show whether it runs. A sketch says so by opting a namespace in.
    is_dump = any(each.obj.metadata.uid for each in cluster.objects.all("Node"))
    runs = cluster.nodes.allocatable(POD_IP).any() or (opted_in(cluster) and not is_dump)
    return Presence("on" if runs else "off"), before.injects if before.mode == "on" and is_dump else _in_use(cluster)


def _in_use(cluster: Cluster) -> bool:
    return any(pod.seen and POD_IP in pod.cls.requests for pod in cluster.pods)


def _opted_in(namespaces: Iterable[Document]) -> list[str]:
    return [each.name for each in namespaces if each.obj.metadata.labels.get(POD_IP) == OPTED_IN]
