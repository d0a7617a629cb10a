"""What the input says of a pod, beside what is predicted for it."""

import re
from collections.abc import Iterable

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.meta import Condition, find_condition
from bayplan.kube.pod import Event, PodObject
from bayplan.results.why import Observed, PodExplanation
from bayplan.simulation.observed import unix_time

_MOST_EVENTS = 5
# What a count of nodes was refused for. Wording changes between Kubernetes versions, but these words stay.
_TOPICS = re.compile(
    r"Insufficient [\w./-]*\w|Too many pods|taint|unschedulable|free ports"
    r"|topology spread|anti-affinity|node affinity/selector|Volume"
)


def observed(cluster: Cluster, pod: Pod, explanation: PodExplanation) -> Observed | None:
    if pod.seen is None:
        return None
    seen = pod.seen.view(PodObject)
    events = _latest(cluster, pod.ref)
    conditions = [_condition(each) for each in seen.status.conditions if each.status == "False"]
    scheduled = find_condition(seen.status.conditions, "PodScheduled")
    refusals = [event.message or event.note for event in events if _topic(event) == ("FailedScheduling", True)]
    if scheduled and scheduled.reason == "Unschedulable":
        refusals.append(scheduled.message)
    disagreement = _disagreement(refusals[-1], explanation) if refusals and not seen.spec.node_name else None
    if not (conditions or events):
        return None
    return Observed(conditions=conditions, events=list(map(_event, events)), disagreement=disagreement)


def events_of(cluster: Cluster, ref: str) -> list[str]:
    return list(map(_event, _latest(cluster, ref)))


def _latest(cluster: Cluster, ref: str) -> list[Event]:
    """The last few, and before them the last of each other sort, so that retries do not crowd out an autoscaler."""
    events = cluster.objects.derived("Event", _by_pod).get(ref, [])
    recent = events[-_MOST_EVENTS:]
    shown = set(map(_topic, recent))
    return [*{_topic(event): event for event in events if _topic(event) not in shown}.values(), *recent]


def _topic(event: Event) -> tuple[str, bool]:
    """Its reason, and whether kube-scheduler may have written it. Karpenter says FailedScheduling too."""
    return event.reason, not (event.message or event.note).startswith("Failed to schedule pod")


def failed_to_attach(cluster: Cluster, pod: Pod) -> bool:
    events = cluster.objects.derived("Event", _by_pod).get(pod.ref, [])
    return pod.seen is not None and any(event.reason == "FailedAttachVolume" for event in events)


def _disagreement(said: str, explanation: PodExplanation) -> str | None:
    if not (explanation.nodes or explanation.refused):
        return None
    if explanation.message is None:
        return (
            "The cluster found no node for it, but here it fits. Either something has changed since, "
            "or the input lacks something that the scheduler saw."
        )
    theirs = set(_TOPICS.findall(said.split(". ")[0].replace("volume", "Volume")))
    ours = set(_TOPICS.findall(explanation.message.replace("volume", "Volume")))
    return "Both find no node for it, but for different reasons." if theirs and theirs != ours else None


def _condition(condition: Condition) -> str:
    reason = f" ({condition.reason})" if condition.reason else ""
    return f"{condition.type}=False{reason}" + (f": {condition.message}" if condition.message else "")


def _event(event: Event) -> str:
    times, said = f" ({event.count} times)" if event.count > 1 else "", event.message or event.note
    return f"{event.reason}{times}" + (f": {said}" if said else "")


def _by_pod(documents: Iterable[Document]) -> dict[str, list[Event]]:
    """Oldest first."""

    def when(event: Event) -> float:
        time = event.last_timestamp or event.event_time or event.metadata.creation_timestamp
        return unix_time(time) if time else 0.0

    events: dict[str, list[Event]] = {}
    for event in sorted((document.view(Event) for document in documents), key=when):
        about = event.involved_object or event.regarding
        if about and about.kind == "Pod":
            namespace = about.namespace or event.metadata.namespace or "default"
            events.setdefault(f"pod/{namespace}/{about.name}", []).append(event)
    return events
