"""Raise the quota that refuses a workload's pods. Someone else set it, so this waits to be picked."""

from collections.abc import Iterator

from bayplan.cluster.pods import PodClass
from bayplan.cluster.workloads import Workload
from bayplan.controllers.quota import pod_cost
from bayplan.cures.cure import Candidate, Case, Cure, Loss
from bayplan.edits import Edit, Set
from bayplan.findings import pod_not_created
from bayplan.kube.policy import ResourceQuota
from bayplan.kube.quantity import format_quantity, parse_quantity
from bayplan.results.words import listed


def propose(case: Case) -> Iterator[Candidate]:
    workload, cluster = case.workload, case.context.cluster
    refused = cluster.not_created.get(case.finding.object)
    quota = case.written(refused.by) if refused and refused.by and refused.by.kind == "ResourceQuota" else None
    cls = _newest_class(case, workload) if workload else None
    if quota is None or cls is None:
        return
    present = [pod_cost(pod.cls) for pod in cluster.pods if pod.cls.namespace == quota.namespace]
    raised = {}
    for name, hard in sorted(quota.view(ResourceQuota).spec.hard.items()):
        needed = sum(cost.get(name, 0) for cost in present) + case.finding.pods * pod_cost(cls).get(name, 0)
        if needed > hard:
            raised[name] = _at_least(name, needed)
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


CURE = Cure((pod_not_created.RULE,), propose)
