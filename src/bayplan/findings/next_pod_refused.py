from collections.abc import Iterator

from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.simulation.next_pods import Trap

EXPLANATION = """\
Admission judges a pod only when it is created. The change leaves this workload's pods running, but the next one \
that it needs will be refused: at a rollout, a drain, a scale-up or the loss of a node. The usual causes are a deleted \
PriorityClass, RuntimeClass or ServiceAccount, a stricter Pod Security label, and a new policy, quota or LimitRange.

Change the workload in the same step, or hold that part of the change back until you have.
"""


def check(context: Context) -> Iterator[Problem]:
    for workload, subject, refused in context.log.of(Trap):
        yield Problem(
            "warning",
            workload.ref,
            f"{workload.name} keeps running, but its next {subject} will be refused: {refused.reason}",
            pods=len(context.pods(workload)),
            help=refused.help or "Change the workload in the same step, or hold this change back.",
            source=locate(refused.by, ("spec",)) or context.locate_in_pod(workload, refused.field),
        )


RULE = Rule("next-pod-refused", "A running workload's next pod would be refused.", EXPLANATION, check, event=True)
