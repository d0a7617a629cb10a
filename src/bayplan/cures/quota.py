"""Raise the quota that refuses a workload's pods. Someone else set it, so this waits to be picked."""

from collections.abc import Iterator

from bayplan.cluster.pods import PodClass
from bayplan.cluster.workloads import Workload
from bayplan.controllers import object_quota
from bayplan.controllers.quota import Quotas, pod_cost
from bayplan.cures.cure import Candidate, Case, Cure, Loss
from bayplan.edits import Edit, Set
from bayplan.findings import pod_not_created, quota_below_use
from bayplan.kube.document import Document
from bayplan.kube.policy import ResourceQuota
from bayplan.kube.quantity import format_quantity, parse_quantity
from bayplan.results.words import listed


def propose(case: Case) -> Iterator[Candidate]:
    return _for_present_use(case) if case.is_of(quota_below_use.RULE) else _for_refusal(case)


def _for_refusal(case: Case) -> Iterator[Candidate]:
    workload, cluster = case.workload, case.context.cluster
    refused = cluster.not_created.get(case.finding.object)
    quota = case.written(refused.by) if refused and refused.by and refused.by.kind == "ResourceQuota" else None
    if quota is None or workload is None or refused is None:
        return
    if refused.cost:
        used, cost = object_quota.used(cluster, quota.namespace), refused.cost
        times = (
            1 if object_quota.REPLICA_SETS in cost else case.finding.pods * len(workload.spec.volume_claim_templates)
        )
    elif cls := _newest_class(case, workload):
        used, cost, times = Quotas(cluster).used(quota), pod_cost(cls), case.finding.pods
    else:
        return
    hard = quota.view(ResourceQuota).spec.hard
    needed = {name: used[name] + times * cost.get(name, 0) for name in sorted(hard)}
    yield from _raise(quota, {name: amount for name, amount in needed.items() if amount > hard[name]})


def _for_present_use(case: Case) -> Iterator[Candidate]:
    held = case.context.cluster.objects.get("ResourceQuota", case.finding.object)
    if held and (quota := case.written(held)):
        yield from _raise(quota, quota_below_use.overdrawn(case.context.cluster, held))


def _raise(quota: Document, needed: dict[str, int]) -> Iterator[Candidate]:
    raised = {name: _at_least(name, amount) for name, amount in needed.items()}
    if raised:
        yield Candidate(
            name="raise-quota",
            summary=f"raise quota {quota.name} to {listed(f'{value} {name}' for name, value in raised.items())}",
            loss=Loss.PURPOSE,
            cost=f"all of namespace {quota.namespace} may use more",
            offer="on-request",
            edits=[Edit(quota, tuple(Set(("spec", "hard", name), value) for name, value in raised.items()))],
        )


def _newest_class(case: Case, workload: Workload) -> PodClass | None:
    admitted = case.context.cluster.admitted.get((workload.ref, workload.newest.hash)) if workload.newest else None
    return admitted if isinstance(admitted, PodClass) else None


def _at_least(name: str, milli: int) -> str:
    short = format_quantity(name, milli)
    return short if parse_quantity(short) >= milli else f"{-(-milli // (1000 << 20))}Mi"


CURE = Cure((pod_not_created.RULE, quota_below_use.RULE), propose)
