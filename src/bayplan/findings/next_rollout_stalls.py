from collections.abc import Iterator
from functools import cache, partial

from bayplan.cluster.pods import PodClass
from bayplan.cluster.workloads import Workload
from bayplan.controllers import deployment
from bayplan.findings.context import Context, locate
from bayplan.findings.exclusion import exclusion
from bayplan.findings.rule import Problem, Rule
from bayplan.kube.document import format_path
from bayplan.kube.meta import FieldPath
from bayplan.simulation.hooks import NodeSupplier
from bayplan.simulation.what_if import WhatIf

EXPLANATION = """\
A Deployment is healthy now, but its next rollout will deadlock. It allows one pod per node (or zone) and has a \
replica in every one that it can use, so there is no place for a surge pod; and with `maxUnavailable` at 0, no old \
pod may go first. The default of 25% rounds down to 0 for three replicas or fewer.

Set `maxUnavailable: 1`, or add a node.
"""


def check(context: Context) -> Iterator[Problem]:
    trial = cache(partial(WhatIf, context.cluster, context.hooks))  # one fork at most
    for workload, state in context.workloads():
        spec = workload.spec
        if (
            not workload.traits.replica_sets
            or not workload.document
            or state.rollout != "complete"
            or not state.running
        ):
            continue
        keeps_old = workload.translation is not None and workload.translation.keeps_stable
        if not keeps_old and (spec.strategy.type == "Recreate" or deployment.limits(spec)[1]):
            continue
        cls = context.pods(workload)[-1].cls
        cycle = context.cycle(cls) if cls.host_ports or cls.terms else None
        found = exclusion(cycle) if cycle and not cycle.feasible.any() else None
        if found and found.places == state.desired and not _gets_a_node(trial(), cls):
            yield Problem(
                "warning",
                workload.ref,
                f"the next rollout of {workload.name} will stall: {found.rule}, it already fills every {found.place} "
                "that it can use, and no old pod may go before a new one is ready",
                pods=state.desired,
                help=_help(workload),
                source=locate(workload.document, ("spec", "strategy")),
            )


def _help(workload: Workload) -> str:
    path: FieldPath | None = ("spec", "strategy", "rollingUpdate", "maxUnavailable")
    if path and workload.translation:
        path = workload.translation.written_at(path)
    return f"Set {format_path(path[1:])} to 1." if path else "Add nodes for the new pods."


def _gets_a_node(trial: WhatIf, cls: PodClass) -> bool:
    return any(each.would_add_node(trial.cluster, trial.hooks, cls) for each in trial.hooks.all(NodeSupplier))


RULE = Rule("next-rollout-stalls", "The next rollout will deadlock.", EXPLANATION, check)
