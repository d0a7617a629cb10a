"""Let a DaemonSet preempt its way onto full nodes."""

from collections.abc import Iterator

from bayplan.cures.cure import Candidate, Case, Cure, Loss
from bayplan.cures.pod_template import EditableTemplate, template_of
from bayplan.edits import NewObject, Remove, Set
from bayplan.findings import daemonset_cannot_run
from bayplan.findings.context import Context
from bayplan.kube.policy import PriorityClass
from bayplan.results.words import count, listed

_HIGHEST_OF_USERS = 1_000_000_000
_STEP = 1000
_BUILT_IN = "system-node-critical"


def propose(case: Case) -> Iterator[Candidate]:
    template, cluster = template_of(case), case.context.cluster
    stuck = case.context.stuck(template.workload) if template else None
    if template is None or stuck is None:
        return
    rows = [cluster.nodes.rows[pod.target] for pod in stuck.pods if pod.target in cluster.nodes.rows]
    owner = template.workload.ref
    others = [{pod.cls.priority for pod in cluster.pods.on(row) if pod.cls.owner != owner} for row in rows]
    if not (others and all(others)):  # where there is nobody to preempt, no priority helps
        return
    classes = [document.view(PriorityClass) for document in cluster.objects.all("PriorityClass")]
    to_beat = max(stuck.cycle.cls.priority, *map(min, others))
    able = [c for c in classes if to_beat < c.value <= _HIGHEST_OF_USERS and c.preemption_policy != "Never"]
    if able:
        lowest = min(able, key=lambda each: (each.value, each.metadata.name))
        yield _candidate("priority-class", template, lowest.metadata.name, f"it has priority {lowest.value:,}")
    if template.get("priorityClassName") != _BUILT_IN:
        yield _candidate("node-critical", template, _BUILT_IN, "it outranks every other pod")
    value = max(to_beat, *(priority for each in others for priority in each if priority < _HIGHEST_OF_USERS), 0) + _STEP
    name = f"daemonset-{value}"
    if value <= _HIGHEST_OF_USERS and all(each.metadata.name != name for each in classes):
        data = {
            "apiVersion": "scheduling.k8s.io/v1",
            "kind": "PriorityClass",
            "metadata": {"name": name},
            "value": value,
            "description": "Lets a DaemonSet's pods preempt others on a full node.",
        }
        addition = NewObject(data, template.document)
        yield _candidate("new-priority-class", template, name, f"a new PriorityClass gives it {value:,}", addition)


def _candidate(
    name: str, template: EditableTemplate, priority_class: str, cost: str, *additions: NewObject
) -> Candidate:
    # Admission refuses a pod whose own priority or policy differs from its class's.
    stale = [Remove(template.path(key)) for key in ("priority", "preemptionPolicy") if template.get(key) is not None]
    owner = template.workload.ref
    return Candidate(
        name=name,
        summary=f"set priorityClassName to {priority_class}",
        loss=Loss.LOOSER,
        cost=cost,
        edits=template.edit(Set(template.path("priorityClassName"), priority_class), *stale),
        additions=additions,
        outcome=lambda context: _victims(context, owner),
    )


def _victims(context: Context, owner: str) -> str:
    owners = [v.cls.owner for each in context.log.preemptions if each.pod.cls.owner == owner for v in each.victims]
    losses = [f"{count(owners.count(ref), 'pod')} of {ref}" for ref in sorted(set(owners))]
    return f"it preempts {listed(losses)}" if losses else ""


CURE = Cure((daemonset_cannot_run.RULE,), propose)
