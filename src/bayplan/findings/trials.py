"""Reading the outcome of a trial: why a workload's pods did not run in it."""

from typing import NamedTuple

from bayplan.findings.context import Context
from bayplan.kube.meta import FieldPath
from bayplan.simulation.run import Run


class Failure(NamedTuple):
    cause: str  # goes on from "its pods"
    details: list[str]
    field: FieldPath  # in the pod's spec


def failure(context: Context, trial: Run, ref: str) -> Failure | None:
    if refused := trial.cluster.not_created.get(ref):
        return Failure(f"would be refused at admission: {refused.reason}", [], refused.field)
    tried = Context(trial.cluster, None, trial.log, context.hooks, {}, context.pool_of)
    if stuck := tried.stuck(trial.cluster.workloads[ref]):
        field = stuck.obstacles[-1].check.field if stuck.obstacles else ()
        return Failure(f"would fit on no node: {tried.cause(stuck)}", tried.other_causes(stuck), field)
    return None
