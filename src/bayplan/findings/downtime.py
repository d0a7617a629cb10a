from collections.abc import Iterator

from bayplan.cluster.workloads import Workload
from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule

EXPLANATION = """\
For a while during the step, none of a workload's pods is ready, though it recovers. That is what `Recreate` does, and \
what happens when a lone replica, or all replicas on one node with no budget, are drained or lost.

Run two or more replicas on different nodes under a PodDisruptionBudget, and roll with `maxUnavailable` below the \
replica count.
"""


def check(context: Context) -> Iterator[Problem]:
    for workload, state in context.workloads():
        if (
            context.log.lowest_ready.get(workload.ref) == 0
            and state.ready
            and not (workload.traits.finishes or workload.traits.per_node)
        ):
            recreated = _recreated(context, workload)
            message = f"{workload.name} drops to 0 of {state.desired} ready before it recovers"
            if recreated:
                message += ": Recreate stops every old pod before it starts a new one"
            source = locate(workload.document, ("spec", "strategy" if recreated else "replicas"))
            # One replica cannot avoid it, and a drain would otherwise warn of every such workload.
            yield Problem(
                "warning" if state.desired > 1 else "note", workload.ref, message, state.desired, source=source
            )


def _recreated(context: Context, workload: Workload) -> bool:
    was = context.before.workloads.get(workload.ref) if context.before else None
    return workload.spec.strategy.type == "Recreate" and was is not None and was.digest != workload.digest


RULE = Rule("downtime", "A workload has no ready pod for a while.", EXPLANATION, check, damage=True, event=True)
