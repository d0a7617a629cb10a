"""A limit or a requirement of a NodePool keeps Karpenter from launching a node."""

from collections.abc import Iterator
from dataclasses import replace

from bayplan.cluster.pods import Pod
from bayplan.cures.cure import NO_PLACE, Candidate, Case, Cure, Loss
from bayplan.cures.disruption_budgets import one_may_go
from bayplan.cures.pod_template import template_of
from bayplan.edits import Append, Edit, Operation, Remove, Set
from bayplan.findings.autoscalers import disruption_blocked, nodes_disrupted, replacement_blocked
from bayplan.kube.document import Document
from bayplan.kube.node import Node
from bayplan.kube.quantity import format_quantity
from bayplan.platforms.autoscalers.blockers import DO_NOT_DISRUPT
from bayplan.platforms.autoscalers.karpenter.diagnosis import Diagnosis
from bayplan.platforms.autoscalers.karpenter.market import ceilings_of
from bayplan.platforms.autoscalers.karpenter.pools import REQUIREMENTS, NodePool, node_pools
from bayplan.platforms.autoscalers.karpenter.provisioner import Karpenter
from bayplan.platforms.autoscalers.karpenter.records import Held, Turnover
from bayplan.platforms.autoscalers.records import Blocker
from bayplan.platforms.autoscalers.templates import NODES, amount
from bayplan.results.words import listed
from bayplan.simulation.what_if import WhatIf

_GIB = 2**30 * 1000


def for_pending(case: Case) -> Iterator[Candidate]:
    pods = case.context.pods(case.workload) if case.workload else []
    if pod := next((pod for pod in pods if pod.pending), None):
        yield from _for_pod(case, pod)


def for_held(case: Case) -> Iterator[Candidate]:
    return (replace(candidate, intends=(nodes_disrupted.RULE,)) for candidate in _releases(case))


def _releases(case: Case) -> Iterator[Candidate]:
    held: dict[str, Held] = {}
    for turnover in case.context.log.of(Turnover):
        for node, why in turnover.held.items():
            if case.finding.object in (f"nodepool/{turnover.pool}", f"node/{node}"):
                held[why.text] = why
    for each in held.values():
        if each.kind == "limit" and (document := case.written(each.origin.document)):
            most = int(document.data["spec"]["limits"][NODES]) + 1
            edit = Set(each.origin.field, str(most))
            yield _candidate("raise-limit", f"raise limits.nodes to {most:,}", "one more node may run", document, edit)
    if pod := next((each.pod for each in held.values() if each.pod), None):
        yield from _for_pod(case, pod)
    yield from _unblocked(case, [each.blocker for each in held.values() if each.blocker])


def _unblocked(case: Case, blockers: list[Blocker]) -> Iterator[Candidate]:
    edits: dict[str, list[Edit]] = {}  # by what they do
    for blocker in blockers:
        workload = case.context.cluster.workloads.get(blocker.pod.cls.owner) if blocker.pod else None
        if budget := case.written(blocker.budget):
            edits[f"set maxUnavailable to 1 in the budget {budget.name}"] = [one_may_go(budget)]
        elif blocker.rule == "do-not-disrupt" and workload and (template := template_of(case, workload)):
            removal = Remove((*workload.traits.template_field, *blocker.field))
            edits[f"remove {DO_NOT_DISRUPT} from {workload.name}"] = template.edit(removal)
    if edits:
        yield Candidate(
            name="allow-eviction",
            summary="; ".join(edits),
            loss=Loss.DROPPED,
            cost="pods are evicted that their authors had protected",
            edits=[edit for each in edits.values() for edit in each],
        )


def _for_pod(case: Case, pod: Pod) -> Iterator[Candidate]:
    """Of each kind, the edit to the first pool that has one."""
    pools = {pool.name: pool for pool in node_pools(case.context.cluster) if case.written(pool.document)}
    if not pools:
        return
    diagnosis = Karpenter(WhatIf(case.context.cluster, case.context.hooks)).diagnosis(pod)
    found: dict[str, Candidate] = {}
    for pool in pools.values():
        for candidate in _for_pool(case, diagnosis, pool):
            found.setdefault(candidate.name, candidate)
    yield from found.values()


def _for_pool(case: Case, diagnosis: Diagnosis, pool: NodePool) -> Iterator[Candidate]:
    hold, document = diagnosis.hold(pool), case.written(pool.document)
    if hold is None or document is None:
        return
    if hold.cause == "limit" and (node := diagnosis.cheapest(pool)):
        # A stalled rollout has few pods pending, but each of its old ones may yet need a new node.
        outdated = case.context.states[case.workload.ref].outdated if case.workload else 0
        most = max(case.finding.pods, 1) + outdated
        if more := case.least(lambda more: _raised(case, pool, document, node, more), most):
            yield _raised(case, pool, document, node, more)
    elif hold.origin.field[-1:] == ("minValues",):
        summary = f"remove minValues from {pool.requirements[int(hold.origin.field[-2])].key}"
        yield _candidate("drop-min-values", summary, "EC2 may have less choice", document, Remove(hold.origin.field))
    elif widening := next(diagnosis.widenings(pool), None):
        yield _widened(pool, document, *widening)


def _raised(case: Case, pool: NodePool, document: Document, node: Node, more: int) -> Candidate:
    """With room for so many more such nodes."""
    cost = "Karpenter may run more nodes"
    if pool.spec.replicas is not None:
        edit = Set(("spec", "replicas"), pool.spec.replicas + more)
        return _candidate("raise-replicas", f"raise replicas to {edit.value:,}", cost, document, edit)
    limits = {}
    for ceiling in ceilings_of(case.context.cluster, pool):
        name, needed = ceiling.resource, ceiling.used + more * amount(node, ceiling.resource)
        if needed > ceiling.most:
            whole = -(-needed // _GIB) * _GIB if name in ("memory", "ephemeral-storage") else needed
            limits[name] = str(needed) if name == NODES else format_quantity(name, whole)
    summary = f"raise {listed(f'limits.{name} to {limit}' for name, limit in limits.items())}"
    edits = [Set(("spec", "limits", name), limit) for name, limit in limits.items()]
    return _candidate("raise-limit", summary, cost, document, *edits)


def _widened(pool: NodePool, document: Document, index: int, node: Node) -> Candidate:
    """Just enough to permit this node."""
    written, at = pool.template.requirements[index], (*REQUIREMENTS, index)
    value, edit = node.labels.get(written.key), None
    if value is not None:
        edit = _permitting(written.operator, written.values, value, (*at, "values"))
    summary = f"permit {written.key}={value}" if edit else f"remove the requirement {pool.requirements[index]}"
    cost = f"any pod of the pool may get such a node as {node.instance_type}"
    return _candidate("widen-requirement", summary, cost, document, edit or Remove(at))


def _permitting(operator: str, values: tuple[str, ...], value: str, at: tuple[str | int, ...]) -> Operation | None:
    if operator == "In":
        return Append(at, value)
    if operator == "NotIn" and value in values and len(values) > 1:
        return Remove((*at, values.index(value)))
    if operator in ("Gt", "Lt", "Gte", "Lte") and value.isdecimal():
        return Set((*at, 0), str(int(value) + {"Gt": -1, "Lt": 1}.get(operator, 0)))
    return None


def _candidate(name: str, summary: str, cost: str, pool: Document, *operations: Operation) -> Candidate:
    return Candidate(
        name=name,
        summary=f"{summary} in NodePool {pool.name}",
        loss=Loss.PURPOSE,
        cost=cost,
        offer="on-request",  # a pool's settings are somebody's policy on spending
        edits=[Edit(pool, operations)],
    )


CURES = (Cure(NO_PLACE, for_pending), Cure((disruption_blocked.RULE, replacement_blocked.RULE), for_held))
