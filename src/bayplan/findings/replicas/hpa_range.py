from collections.abc import Iterator

from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.findings import scale_in_leaves_preferred_nodes as scale_in
from bayplan.findings.context import Context, locate
from bayplan.findings.preference import FIELD, Loss, Preference, loss, preference_of
from bayplan.findings.replicas.room import shortage
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.replicas.horizontal import target_of
from bayplan.platforms.replicas.scalers import Scaler, scalers
from bayplan.results.words import count, listed
from bayplan.simulation.what_if import WhatIfScaled

EXPLANATION = """\
A HorizontalPodAutoscaler or ScaledObject may take its workload to its maximum at any time, so bayplan tries that on \
a copy of the cluster, with whatever nodes an autoscaler could add, and then goes back to the present count. Each \
workload is tried alone; `--peak` tries them together. The note says one of two things.

Not all of the maximum can run. Lower it, or make room.

The way back removes the pods on the preferred nodes and keeps the overflow. Annotate the Deployment with \
`bayplan/scale-in: by-preference`.

The work is bounded. On a large cluster the workloads that the change touches are tried first, and those left out are \
named under what is not modelled.
"""
# Work is counted in pods placed, not in time, so that the same input gives the same plan.
_BUDGET = 6000
_BUDGET_PER_NODE = 4
_SKIPPED = "to stay quick, maxReplicas was not tried for"


def check(context: Context) -> Iterator[Problem]:
    cluster = context.cluster
    ranges = sorted(_ranges(context), key=lambda each: (each[0].ref not in context.log.touched, each[0].ref))
    left, overhead, skipped = _BUDGET + _BUDGET_PER_NODE * len(cluster.nodes), _overhead(cluster) if ranges else 0, []
    for workload, scaler, most in ranges:
        work = overhead + min(most - workload.spec.replicas, _pod_slots(cluster) + _BUDGET // 10)
        if work > left:
            skipped.append(workload.name)
            continue
        left -= work
        yield from _try(context, workload, scaler, most)
    if skipped:
        whose = f"{count(len(skipped), 'HorizontalPodAutoscaler')} ({listed(skipped)})"
        cluster.not_modelled = {key: None for key in cluster.not_modelled if not key[1].startswith(_SKIPPED)}
        cluster.note("cluster", f"{_SKIPPED} {whose}; bayplan plan --peak tries them all")


def _ranges(context: Context) -> Iterator[tuple[Workload, Scaler, int]]:
    """A workload that is stuck already has its own finding."""
    for ref, scaler in scalers(context.cluster).items():
        workload = target_of(context.cluster, scaler)
        if workload is None or context.states[ref].rollout != "complete":
            continue
        if (most := scaler.peak(workload.spec.replicas)) > workload.spec.replicas:
            yield workload, scaler, most


def _overhead(cluster: Cluster) -> int:
    """What a trial costs before it places anything: a fork, and each platform's look at the cluster."""
    return 100 + len(cluster.nodes) // 5 + len(cluster.workloads) // 5


def _pod_slots(cluster: Cluster) -> int:
    return int(cluster.nodes.allocatable("pods").sum())


def _try(context: Context, workload: Workload, scaler: Scaler, most: int) -> Iterator[Problem]:
    trial = WhatIfScaled(context.cluster, context.hooks, workload.ref)
    running = trial.grow(most)
    if running < most:
        cause, details = shortage(context, trial)
        message = f"{workload.name} may autoscale to {most:,} replicas, but only {running:,} can run: {cause}"
        yield Problem("note", workload.ref, message, details=details, source=locate(scaler.document, scaler.most.field))
    preference = preference_of(context.cluster, workload) if workload.traits.replica_sets else None
    if preference and preference.pods and not scale_in.judge(context, preference):
        yield from _way_back(context, preference, trial)


def _way_back(context: Context, now: Preference, trial: WhatIfScaled) -> Iterator[Problem]:
    """From the top of the range, and failing that from a small overflow, when the other nodes are least crowded."""
    workload, best = now.workload, max(now.pod_weights)
    top = preference_of(trial.cluster, workload)
    if top is None or min(top.pod_weights) >= best:
        return
    peak, small = len(top.pods), sum(weight >= best for weight in top.pod_weights) + workload.spec.replicas
    lost = _return(now, trial)
    if lost is None and small < peak:
        trial = WhatIfScaled(context.cluster, context.hooks, workload.ref)
        peak = trial.grow(small)
        lost = _return(now, trial)
    if lost:
        message = (
            f"autoscaling {workload.name} to {peak:,} and back to {workload.spec.replicas:,} would take its pods on "
            f"the nodes that it prefers ({now.wording}) from {lost.had:,} to {lost.has:,}"
        )
        source = context.locate_in_pod(workload, FIELD)
        yield Problem("note", workload.ref, message, help=scale_in.remedy(workload), source=source)


def _return(now: Preference, trial: WhatIfScaled) -> Loss | None:
    trial.scale(now.workload.spec.replicas)
    back = preference_of(trial.cluster, now.workload)
    return loss(now.pod_weights, back.pod_weights) if back else None


RULE = Rule("hpa-range", "Trouble lies within a HorizontalPodAutoscaler's range.", EXPLANATION, check)
