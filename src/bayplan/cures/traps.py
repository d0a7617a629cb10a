"""Disarm what a change would leave for later."""

from collections.abc import Iterator

from bayplan.cluster.budgets import BUDGET, covered_pods, status_when_ready
from bayplan.controllers.eviction import Denial
from bayplan.cures.cure import Candidate, Case, Cure, Loss
from bayplan.cures.disruption_budgets import more_replicas, one_may_go
from bayplan.cures.pod_template import template_of
from bayplan.edits import Append, Edit, Set
from bayplan.findings.traps import budget_blocks_evictions, budgets_overlap, next_pod_unschedulable, replicas_not_spread
from bayplan.kube.taints import Taint


def leave_slack(case: Case) -> Iterator[Candidate]:
    cluster = case.context.cluster
    budget = cluster.objects.get(BUDGET, case.finding.object)
    if budget is None:
        return
    status = status_when_ready(cluster, budget)
    yield from more_replicas(case, [Denial(pod, [budget], status) for pod in covered_pods(cluster, budget)])
    if written := case.written(budget):
        yield Candidate(
            name="loosen-budget",
            summary=f"set maxUnavailable to 1 in {budget.name}",
            loss=Loss.DROPPED,
            cost="a drain may take one pod at a time",
            edits=[one_may_go(written)],
        )


def narrow_a_budget(case: Case) -> Iterator[Candidate]:
    """The budget with the widest selector leaves out the workload, by a label that tells it from others."""
    workload, cluster = case.workload, case.context.cluster
    labels = workload.spec.selector.match_labels if workload and workload.spec.selector else {}
    budgets = budgets_overlap.overlapping(cluster, case.finding.object)
    widest = case.written(max(budgets, key=lambda budget: len(covered_pods(cluster, budget))))
    if workload and widest and len(labels) == 1:
        ((key, value),) = labels.items()
        exception = {"key": key, "operator": "NotIn", "values": [value]}
        yield Candidate(
            name="narrow-budget",
            summary=f"leave {workload.name} out of the selector of {widest.name}",
            loss=Loss.DROPPED,
            cost="only the other budget protects it",
            edits=[Edit(widest, (Append(("spec", "selector", "matchExpressions"), exception),))],
        )


def tolerate_new_taints(case: Case) -> Iterator[Candidate]:
    template, context = template_of(case), case.context
    if template is None or context.before is None:
        return
    taints: dict[Taint, None] = {}
    for pod in context.pods(template.workload):
        old, new = context.before.nodes.get(pod.node), context.cluster.nodes.get(pod.node)
        if old and new:
            taints |= dict.fromkeys(taint for taint in new.spec.taints if taint not in old.spec.taints)
    if taints:
        tolerations = [{"key": taint.key, "operator": "Exists", "effect": taint.effect} for taint in taints]
        yield Candidate(
            name="tolerate",
            summary="tolerate the new taint",
            loss=Loss.PURPOSE,
            cost="the taint may be meant to keep it off",
            offer="on-request",
            edits=template.edit(*(Append(template.path("tolerations"), each) for each in tolerations)),
        )


def harden_spread(case: Case) -> Iterator[Candidate]:
    template = template_of(case)
    if template is None:
        return
    broken = replicas_not_spread.broken_spreads(case.context.cluster, template.workload.ref)
    if soft := [each.field for each in broken if template.get(*each.field, "whenUnsatisfiable") == "ScheduleAnyway"]:
        yield Candidate(
            name="hard-spread",
            summary="set whenUnsatisfiable to DoNotSchedule",
            loss=Loss.LOOSER,
            cost="a pod stays Pending when the other places are full",
            offer="on-request",
            edits=template.edit(*(Set(template.path(*field, "whenUnsatisfiable"), "DoNotSchedule") for field in soft)),
        )


CURES = (
    Cure((budget_blocks_evictions.RULE,), leave_slack),
    Cure((budgets_overlap.RULE,), narrow_a_budget),
    Cure((next_pod_unschedulable.RULE,), tolerate_new_taints),
    Cure((replicas_not_spread.RULE,), harden_spread),
)
