from collections.abc import Iterator

from bayplan.findings.context import Context
from bayplan.findings.rule import Problem, Rule

EXPLANATION = """\
The cluster would go round in a loop for ever. The simulation cut it short, so the counts show one moment of it.

The usual cause is a toleration of a NoExecute taint with `tolerationSeconds`: it lets a pod onto the node, then has \
it evicted, and the replacement lands there again. Drop the toleration, or add a NoSchedule taint that it does not \
cover.
"""


def check(context: Context) -> Iterator[Problem]:
    for ref, reason in context.log.looping.items():
        workload = context.cluster.workloads.get(ref)
        source = context.locate_in_pod(workload, ("tolerations",)) if workload else None
        yield Problem("warning", ref, f"{ref} never settles: {reason}", source=source)


RULE = Rule("does-not-settle", "The cluster keeps changing in a loop.", EXPLANATION, check, damage=True)
