from collections.abc import Iterator

from bayplan.findings.context import Context
from bayplan.findings.rule import Problem, Rule
from bayplan.results.words import listed

EXPLANATION = """\
The cluster would go round in a loop for ever. The simulation cut it short, so the counts show one moment of it.

One cause is a toleration of a NoExecute taint with `tolerationSeconds`: it lets a pod onto the node, then has it \
evicted, and the replacement lands there again. Drop the toleration, or add a NoSchedule taint that it does not cover.

Another is a pod that preempts others because of its anti-affinity or topology spread. The scheduler saves resources \
for it but does not enforce its rule meanwhile, so the replacements come back before their predecessors have gone. \
Give those pods the matching anti-affinity, or the preempting pod a class with `preemptionPolicy: Never`.
"""


def check(context: Context) -> Iterator[Problem]:
    for ref, reason in context.log.looping.items():
        yield _problem(context, ref, reason, "tolerations")
    for ref, last in context.log.endless.items():
        victims = listed(victim.cls.owner for victim in last.victims) or "pods"
        reason = f"it preempts {victims} on {last.node} again and again, as the replacements get there first"
        yield _problem(context, ref, reason, "priorityClassName")


def _problem(context: Context, ref: str, reason: str, field: str) -> Problem:
    workload = context.cluster.workloads.get(ref)
    source = context.locate_in_pod(workload, (field,)) if workload else None
    return Problem("warning", ref, f"{ref} never settles: {reason}", source=source)


RULE = Rule("does-not-settle", "The cluster keeps changing in a loop.", EXPLANATION, check, damage=True)
