from collections.abc import Iterator

from bayplan.findings.context import Context
from bayplan.findings.rule import Problem, Rule
from bayplan.results.words import count

EXPLANATION = """\
A pod is evicted and nothing that bayplan knows of makes another. A pod with no owner is gone for good, which is why \
`kubectl drain` refuses it without `--force`. A pod of an unknown controller is assumed to come back, unless it is \
tied to its node, or holds a volume on a node that is down.
"""


def check(context: Context) -> Iterator[Problem]:
    for workload, state in context.stalled:
        lost = state.desired - len(context.pods(workload))
        if workload.traits.simulated or lost <= 0 or state.not_created:
            continue
        if workload.traits.bare:
            message = f"{workload.name} is evicted, and has no owner to replace it"
        else:
            kind = workload.kind.partition(".")[0]
            message = f"{kind} {workload.name} loses {count(lost, 'pod')}; its operator is not simulated"
        yield Problem("warning", workload.ref, message, lost)


RULE = Rule("pod-lost", "An evicted pod is not replaced.", EXPLANATION, check, damage=True)
