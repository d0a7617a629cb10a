from collections.abc import Iterator

from bayplan.findings.context import Context
from bayplan.findings.rule import STUCK, Problem, Rule
from bayplan.results.words import count

EXPLANATION = """\
A DaemonSet has a pod for a node that cannot take it, so the pod stays Pending and that node goes without. Such pods \
also count as unavailable, which stalls the DaemonSet's later rollouts.

If the node is full, give the DaemonSet a priority class above its neighbours', so that it preempts one. If it does \
not belong on that kind of node, exclude the kind with node affinity.
"""


def check(context: Context) -> Iterator[Problem]:
    for workload, state in context.stalled:
        stuck = context.stuck(workload) if workload.kind == "DaemonSet" else None
        if stuck is None:
            continue
        pending = len(stuck.pods)
        details = context.other_causes(stuck)
        if state.outdated:
            details.append(f"its rollout stalls, with {count(state.outdated, 'pod')} on the old template")
        yield Problem(
            "error",
            workload.ref,
            f"{workload.name} cannot run on {pending:,} of its {count(state.desired, 'node')}: {context.cause(stuck)}",
            pods=pending,
            details=details,
            help="Give it a higher priority class so that it can preempt, or exclude those nodes with node affinity.",
            source=context.locate_cause(workload, stuck),
        )


RULE = Rule("daemonset-cannot-run", "A DaemonSet's pods stay Pending on some nodes.", EXPLANATION, check, STUCK)
