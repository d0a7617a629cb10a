"""Why pods are still pending although there is an autoscaler."""

from collections.abc import Iterator
from typing import NamedTuple

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.kube.document import Origin
from bayplan.platforms.autoscalers import pending
from bayplan.platforms.autoscalers.platform import autoscalers
from bayplan.platforms.autoscalers.records import Hold
from bayplan.results.words import count
from bayplan.simulation.hooks import Hooks
from bayplan.simulation.what_if import WhatIf

_TELLING = ("stopped", "limit", "zone", "overdue", "expendable", "unfit")


class Unhelped(NamedTuple):
    pods: list[Pod]  # of one workload
    autoscalers: list[str]
    holds: list[Hold]  # for its newest pod, the most telling first


def unhelped(cluster: Cluster, hooks: Hooks) -> Iterator[Unhelped]:
    pods = pending.unschedulable(cluster)
    present = list(autoscalers(WhatIf(cluster, hooks))) if pods else []
    if not present:
        return
    overdue = pending.overdue(cluster, pods)
    by_owner: dict[str, list[Pod]] = {}
    for pod in pods:
        by_owner.setdefault(pod.cls.owner, []).append(pod)
    for own in by_owner.values():
        pod = max(own, key=lambda pod: pod.id)
        holds = [hold for autoscaler in present for hold in autoscaler.explain(pod)]
        if waiting := overdue.get(pending.template_of(pod)):
            text = f"the input shows {waiting.name} Pending for {_duration(pending.waited(cluster, waiting))} already"
            holds.append(Hold("overdue", text, Origin(waiting.seen)))
        if holds:
            holds.sort(key=lambda hold: _TELLING.index(hold.cause))
            yield Unhelped(own, [autoscaler.name for autoscaler in present], list(dict.fromkeys(holds)))


def _duration(seconds: float) -> str:
    unit, size = ("day", 86400) if seconds >= 172800 else ("hour", 3600) if seconds >= 7200 else ("minute", 60)
    return count(int(seconds // size), unit)
