"""Give the budgets that stop a drain some slack."""

from collections.abc import Iterator

from bayplan.cluster.budgets import budget_spec
from bayplan.controllers.eviction import Denial
from bayplan.cures.cure import Candidate, Case, Cure, Loss
from bayplan.cures.pod_template import template_of
from bayplan.edits import Edit, Remove, Set
from bayplan.findings import drain_blocked
from bayplan.kube.document import Document
from bayplan.platforms.replicas.scalers import scalers
from bayplan.results.words import listed

_REPLICAS = ("spec", "replicas")


def propose(case: Case) -> Iterator[Candidate]:
    here = case.context.log.blocked.get(case.finding.object.removeprefix("node/"))
    if not (here and here.denials):
        return
    editable = [denial for denial in here.denials if not drain_blocked.operators_advice(case.context, denial)]
    held = dict.fromkeys(budget for denial in editable for budget in denial.budgets)
    budgets = [written for budget in held if (written := case.written(budget))]
    names = listed(budget.name for budget in budgets)
    # An operator's budget is not edited, but the custom resource may ask for another pod.
    operated = {ref for ref, workload in case.context.cluster.workloads.items() if workload.translation}
    yield from more_replicas(
        case, [each for each in here.denials if each in editable or each.pod.cls.owner in operated]
    )
    yield from _higher_minimum(case, editable)
    if budgets and any(not denial.pod.ready for denial in editable):
        yield Candidate(
            name="evict-unready",
            summary=f"set unhealthyPodEvictionPolicy to AlwaysAllow in {names}",
            loss=Loss.DROPPED,
            cost="a pod that is not ready may go even if it was about to be",
            edits=[Edit(budget, (Set(("spec", "unhealthyPodEvictionPolicy"), "AlwaysAllow"),)) for budget in budgets],
        )
    if loosened := [one_may_go(budget) for budget in budgets if budget_spec(budget).max_unavailable in (None, 0, "0%")]:
        yield Candidate(
            name="loosen-budget",
            summary=f"set maxUnavailable to 1 in {listed(edit.document.name for edit in loosened)}",
            loss=Loss.DROPPED,
            cost="a drain may take one pod at a time",
            edits=loosened,
        )


def one_may_go(budget: Document) -> Edit:
    return Edit(budget, (Set(("spec", "maxUnavailable"), 1), Remove(("spec", "minAvailable"))))


def more_replicas(case: Case, denials: list[Denial]) -> Iterator[Candidate]:
    cluster = case.context.cluster
    needs = _replicas_needed(denials)
    templates = [template_of(case, cluster.workloads[ref]) for ref in needs if ref not in scalers(cluster)]
    short = [
        each
        for each in filter(None, templates)
        if each.workload.traits.replicated
        and each.workload.traits.rolls
        and each.written(_REPLICAS) in (None, each.workload.spec.replicas)
        and each.workload.spec.replicas < needs[each.workload.ref]
    ]
    if short:
        # A lone replica may not bear a second beside it, nor a StatefulSet another member.
        safe = all(each.workload.traits.replica_sets and each.workload.spec.replicas > 1 for each in short)
        yield Candidate(
            name="more-replicas",
            summary=f"raise {listed(f'{each.workload.name} to {needs[each.workload.ref]}' for each in short)} replicas",
            loss=Loss.LOOSER,
            cost="the budget holds, and the extra pods take room",
            offer="default" if safe else "on-request",
            edits=[edit for each in short for edit in each.edit(Set(_REPLICAS, needs[each.workload.ref]))],
        )


def _higher_minimum(case: Case, denials: list[Denial]) -> Iterator[Candidate]:
    """Where an HPA or a ScaledObject sets the count."""
    for ref, needed in _replicas_needed(denials).items():
        scaler = scalers(case.context.cluster).get(ref)
        document = case.written(scaler.document) if scaler else None
        if scaler and document and scaler.least.replicas < needed <= scaler.most.replicas:
            workload = case.context.cluster.workloads[ref]
            yield Candidate(
                name="more-replicas",
                summary=f"raise {scaler.least.field[-1]} of {scaler} to {needed}",
                loss=Loss.LOOSER,
                cost="the budget holds, and the extra pods take room",
                offer="default" if workload.traits.replica_sets else "on-request",
                edits=[Edit(document, (Set(scaler.least.field, needed),))],
            )


def _replicas_needed(denials: list[Denial]) -> dict[str, int]:
    """Only a budget with a fixed minimum gains slack from another replica."""
    return {d.pod.cls.owner: d.status.needed + 1 for d in denials if _is_fixed_minimum(d.budgets[0])}


def _is_fixed_minimum(budget: Document) -> bool:
    return isinstance(budget_spec(budget).min_available, int)


CURE = Cure((drain_blocked.RULE,), propose)
