"""Why pods go in a step, and which new pods take their place."""

from collections.abc import Mapping

from bayplan.cluster.pods import Pod
from bayplan.controllers import node_lifecycle
from bayplan.controllers.registry import desired
from bayplan.kube.kinds import object_id
from bayplan.planning.picture.pods import Key
from bayplan.planning.stages import Stage
from bayplan.results.picture import Departure
from bayplan.simulation.draining import is_evictable

# A workload, and the node or name that a pod's successor must share with it.
Place = tuple[str, str]


def departures(stage: Stage, numbers: Mapping[Key, int]) -> list[Departure]:
    """Of the bound pods that the step deletes, whether they have gone or are still terminating."""
    staying = {pod.id for pod in stage.cluster.pods if not pod.terminating}
    earlier = {pod.id for pod in stage.before.pods}
    successors: dict[Place, list[int]] = {}
    for pod in stage.cluster.pods:
        if pod.id not in earlier and pod.id in numbers and not pod.terminating:
            successors.setdefault(_place(stage, pod), []).append(numbers[pod.id])
    preemptors = {victim.id: each.pod for each in stage.log.preemptions for victim in each.victims}
    going: dict[tuple[Place, str], list[int]] = {}
    for pod in stage.before.pods:
        if pod.node and not pod.terminating and pod.id not in staying and pod.id in numbers:
            why = _why(stage, pod, preemptors.get(pod.id))
            going.setdefault((_place(stage, pod), why), []).append(numbers[pod.id])
    return [Departure(why=why, pods=pods, successors=successors.get(place, [])) for (place, why), pods in going.items()]


def _place(stage: Stage, pod: Pod) -> Place:
    """Other pods are interchangeable, so no one of them succeeds another."""
    owner = pod.cls.owner
    if pod.cls.daemon:
        return owner, pod.node or pod.target
    workload = stage.before.workloads.get(owner)
    return owner, pod.name if workload and workload.traits.identity else ""


def _why(stage: Stage, pod: Pod, preemptor: Pod | None) -> str:
    """Read from what the step did to the pod's workload and node, in the order in which a step does things."""
    cluster, owner = stage.cluster, pod.cls.owner
    was, workload = stage.before.workloads.get(owner), cluster.workloads.get(owner)
    if preemptor:
        return f"It is preempted by {preemptor.ref}, which has a higher priority."
    if object_id("Pod", pod.cls.namespace, pod.name) in stage.log.diffs:
        return "The step deletes it."
    if was and not workload:
        return f"The step deletes {owner}."
    causes = []
    if was and workload and workload.traits.simulated:
        if workload.newest and workload.newest.hash != pod.cls.revision:
            causes.append("A rollout replaces the pods of its template.")
        had, wanted = desired(stage.before, was), desired(cluster, workload)
        if wanted < had and not pod.cls.daemon:
            causes.append(f"Its workload is scaled from {had:,} to {wanted:,}.")
    if trouble := _on_its_node(stage, pod):
        causes.append(trouble)
    if not causes and pod.cls.daemon:
        return "Its DaemonSet no longer wants it on this node."
    return " ".join(causes) or "Its controller, or an autoscaler of pods, deletes it."


def _on_its_node(stage: Stage, pod: Pod) -> str:
    nodes = stage.cluster.nodes
    if pod.row < 0:
        return ""
    drained = pod.node in stage.log.drained and is_evictable(pod)
    if not nodes.present[pod.row]:
        return "Its node is drained and removed." if drained else "Its node is removed."
    if drained:
        return "The drain of its node evicts it."
    if node_lifecycle.toleration_seconds(pod, nodes[pod.row]) is None:
        return ""
    if nodes[pod.row].readiness != "True":
        return "It is evicted because its node is down."
    return "A NoExecute taint on its node evicts it."
