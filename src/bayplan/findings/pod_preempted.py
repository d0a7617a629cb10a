from collections.abc import Iterator

from bayplan.findings.context import Context
from bayplan.findings.rule import Problem, Rule
from bayplan.results.words import agree, count, listed
from bayplan.scheduler.scheduler import Preemption

EXPLANATION = """\
The scheduler evicts running pods to make room for one of higher priority. It avoids breaking a PodDisruptionBudget \
where it can, but does not promise to. If the evicted pods' replacements find no place, that is reported as well.

Add capacity, or check that the priorities say what you mean.
"""


def check(context: Context) -> Iterator[Problem]:
    losses: dict[str, list[Preemption]] = {}
    for preemption in context.log.preemptions:
        for victim in preemption.victims:
            losses.setdefault(victim.cls.owner, []).append(preemption._replace(victims=[victim]))
    for ref, each in losses.items():
        first, lost = each[0], len(each)
        winner = context.cluster.workloads.get(first.pod.cls.owner)
        yield Problem(
            "warning",
            ref,
            f"{count(lost, 'pod')} of {ref.rpartition('/')[2]} {agree(lost, 'is', 'are')} evicted from "
            f"{listed(p.node for p in each)} to make room for {listed(p.pod.cls.owner for p in each)} "
            f"(priority {first.pod.cls.priority} against {first.victims[0].cls.priority})",
            pods=lost,
            source=context.locate_in_pod(winner, ("priorityClassName",)) if winner else None,
        )


RULE = Rule(
    "pod-preempted", "Pods are evicted for one of higher priority.", EXPLANATION, check, damage=True, event=True
)
