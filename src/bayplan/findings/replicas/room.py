"""Why a workload can have no more pods than it has."""

from typing import NamedTuple

from bayplan.cluster.workloads import Workload
from bayplan.controllers.kubelet import CAUSES
from bayplan.findings.context import Context
from bayplan.findings.exclusion import exclusion
from bayplan.results.words import count
from bayplan.simulation.what_if import WhatIfScaled


class Shortage(NamedTuple):
    cause: str
    details: list[str]


def shortage(context: Context, trial: WhatIfScaled) -> Shortage:
    """What stopped the pods that a trial asked for."""
    tried = Context(trial.cluster, None, trial.log, context.hooks, {}, context.pool_of)
    workload = trial.cluster.workloads[trial.ref]
    if stuck := tried.stuck(workload):
        found = exclusion(stuck.cycle)
        if found and 0 < found.places <= trial.running():
            return Shortage(f"{found.rule}, and it may use {count(found.places, found.place)}", [])
        return Shortage(tried.cause(stuck), tried.other_causes(stuck))
    return Shortage(_not_for_the_scheduler(tried, workload), [])


def _not_for_the_scheduler(tried: Context, workload: Workload) -> str:
    if refused := tried.cluster.not_created.get(workload.ref):
        return f"the rest would be refused at admission: {refused.reason}"
    causes = {pod.cannot_start for pod in tried.pods(workload)} - {""}
    if held := sorted(causes & CAUSES.keys()):
        return f"the rest would be bound, and wait for {CAUSES[held[0]]}"
    if causes:
        return "the rest would be bound to nodes that have no pod address left"
    return "the rest would stay Pending"
