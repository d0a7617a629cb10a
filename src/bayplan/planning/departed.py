"""Pods that no longer run: the input shows them evicted or finished, or the change removes them."""

from collections.abc import Sequence

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.meta import find_condition, value_at
from bayplan.kube.pod import PodObject
from bayplan.planning.observations import events_of
from bayplan.planning.stages import Stage
from bayplan.results.why import Observed, PodExplanation
from bayplan.simulation.observed import is_finished


def explain_departed(ref: str, documents: Sequence[Document], stages: Sequence[Stage]) -> PodExplanation | None:
    """None unless the reference is to a pod of the input that is gone, or going, after the last stage."""
    if not ref.startswith("pod/") or any(pod.ref == ref and not pod.terminating for pod in stages[-1].cluster.pods):
        return None
    given = stages[0].before
    if pod := next((pod for pod in given.pods if pod.ref == ref), None):
        summary = f"{_fate(pod, stages)} {_successor(pod, stages[-1].cluster)}"
        return PodExplanation(ref=ref, workload=pod.cls.owner, summary=summary)
    document = next((each for each in reversed(documents) if each.kind == "Pod" and each.ref == ref), None)
    if document is None or not is_finished(document):
        return None
    events = events_of(given, ref)
    observed = Observed(events=events) if events else None
    return PodExplanation(ref=ref, workload=ref, summary=_ending(document), observed=observed)


def _ending(document: Document) -> str:
    pod = document.view(PodObject)
    reason, message = (value_at(document.data, ("status", key)) for key in ("reason", "message"))
    disrupted = find_condition(pod.status.conditions, "DisruptionTarget")
    node = pod.spec.node_name or "its node"
    if reason == "Evicted" or (disrupted and disrupted.status == "True"):
        what = f"It was evicted from {node}"
        message = message or (disrupted and (disrupted.message or disrupted.reason))
    else:
        what = f"It {pod.status.phase.lower()} on {node}" + (f" ({reason})" if reason else "")
    cause = f": {str(message).strip(' .')}" if message else ""
    return f"{what}{cause}. It holds no resources and will not run again."


def _fate(pod: Pod, stages: Sequence[Stage]) -> str:
    if pod.terminating:
        disrupted = pod.seen and find_condition(pod.seen.view(PodObject).status.conditions, "DisruptionTarget")
        if disrupted:
            return f"It is being evicted from {pod.node}: {(disrupted.message or disrupted.reason).strip(' .')}."
        return "It is being deleted."
    for stage in stages:
        for preemption in stage.log.preemptions:
            if any(victim.id == pod.id for victim in preemption.victims):
                return f"It is preempted on {pod.node}, to make room for {preemption.pod.ref}."
        if pod.node in stage.log.drained:
            return f"It is evicted when {pod.node} is drained."
    node = stages[-1].cluster.nodes.get(pod.node)
    if pod.row >= 0 and (node is None or node.readiness == "Unknown"):
        return f"It is lost with {pod.node}."
    if node and any(taint.effect == "NoExecute" for taint in node.spec.taints):
        return f"It leaves {pod.node}, which has a NoExecute taint."
    return "It is deleted, as its workload rolls, shrinks or goes."


def _successor(pod: Pod, cluster: Cluster) -> str:
    workload = cluster.workloads.get(pod.cls.owner)
    if workload is None or workload.traits.bare:
        return "Nothing replaces it."
    return f"For the pods that follow it: bayplan why {workload.ref}"
