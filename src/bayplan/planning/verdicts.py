"""One pod against every node."""

from random import Random
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from bayplan.cluster.nodes import Ints, Mask
from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.planning.summary import PoolOf
from bayplan.platforms import HOOKS
from bayplan.results.why import NodeGroupVerdict, NodeVerdict, PodExplanation, PreemptionOptions, Victims
from bayplan.results.words import count, listed
from bayplan.scheduler.cycle import Cycle
from bayplan.scheduler.diagnosis import NOT_NAMED, considered, upstream_message, weighted_scores
from bayplan.scheduler.framework import Check
from bayplan.scheduler.plugins.node_affinity import preference
from bayplan.scheduler.preemption import Preemptor
from bayplan.scheduler.scheduler import profile_for
from bayplan.simulation.run import PodPlacer
from bayplan.simulation.what_if import WhatIf

_MISSED = {
    "no-room": "The nodes that it prefers had no room at that moment.",
    "not-sampled": "The nodes that it prefers had room, but were not in the sample that the scheduler scored.",
    "outscored": "A node that it prefers was outscored.",
}


class TurnedDown(NamedTuple):
    """The nodes of one pool that fail the same checks."""

    pool: str
    rows: Ints
    checks: list[Check]


def explain_pending(cluster: Cluster, pod: Pod, pool_of: PoolOf, *, every_node: bool = True) -> PodExplanation:
    """Judged alone, with no sampling."""
    profile = profile_for(cluster, pod.cls)
    if profile is None:
        return PodExplanation(ref=pod.ref, workload=pod.cls.owner, summary=foreign_summary(cluster, pod))
    cycle = Cycle(cluster, pod.cls, profile)
    rows = np.flatnonzero(cycle.feasible & considered(cycle, pod.target))
    explanation = _explanation(pod, cycle, rows, pending_summary(cluster, pod, len(rows)), pool_of, every_node)
    best = [] if len(rows) else Preemptor(cluster, Random(0)).best(pod, cycle, sample=False)
    options = [
        Victims(node=cluster.nodes[row].name, victims=[v.ref for v in victims]) for row, victims in (b() for b in best)
    ]
    preemption = PreemptionOptions(candidates=sorted(options, key=lambda option: option.node)) if options else None
    return replace(explanation, message=upstream_message(cycle, pod.target), preemption=preemption)


def explain_choice(pod: Pod, cycle: Cycle, scored: Ints, chosen: int, pool_of: PoolOf) -> PodExplanation:
    """At the moment when the simulated scheduler chose a node."""
    summary = choice_summary(pod, cycle, scored, chosen)
    return replace(_explanation(pod, cycle, scored, summary, pool_of), node=cycle.cluster.nodes[chosen].name)


def explain_placed(cluster: Cluster, pod: Pod, pool_of: PoolOf) -> PodExplanation:
    """The real decision is past, so lift the pod off its node and judge it afresh."""
    if pod.row < 0 or profile_for(cluster, pod.cls) is None:
        return PodExplanation(ref=pod.ref, workload=pod.cls.owner, node=pod.node, summary=f"It is on {pod.node}.")
    judged = replace(pod, target=pod.node) if pod.cls.daemon else pod
    summary = f"It is on {pod.node}. That was decided earlier; this is how the nodes would rank if it were placed now."
    with WhatIf(cluster).lifted(pod) as cycle:
        rows = np.flatnonzero(cycle.feasible & considered(cycle, judged.target))
        return replace(_explanation(judged, cycle, rows, summary, pool_of), node=pod.node)


def foreign_summary(cluster: Cluster, pod: Pod) -> str:
    """For a pending pod that is not kube-scheduler's."""
    reasons = filter(None, (placer.explain(cluster, pod) for placer in HOOKS.all(PodPlacer)))
    reason = next(reasons, f"it is for the scheduler {pod.cls.spec.scheduler_name}, which is not modelled")
    return f"It stays Pending: {reason}."


def pending_summary(cluster: Cluster, pod: Pod, fits: int) -> str:
    summary = f"It fits on {fits:,} of {count(len(cluster.nodes.rows), 'node')}." if fits else "It fits on no node."
    if gates := pod.cls.spec.scheduling_gates:
        return f"It waits for the scheduling gate {listed(gate.name for gate in gates)}. {summary}"
    return summary


def choice_summary(pod: Pod, cycle: Cycle, scored: Ints, chosen: int) -> str:
    node, feasible = cycle.cluster.nodes[chosen].name, int(cycle.feasible.sum())
    sampled = f", of which {len(scored):,} were scored" if 1 < len(scored) < feasible else ""
    summary = f"It goes to {node}" + ("." if pod.target else f": it fitted on {count(feasible, 'node')}{sampled}.")
    if missed := "" if pod.target else cycle.missed_preference(scored, chosen):
        summary += f" {_MISSED[missed]}"
    return summary


def turned_down(cycle: Cycle, within: Mask, pool_of: PoolOf) -> list[TurnedDown]:
    """Those of these nodes that refuse the pod, the groups that came closest first."""
    refusing = within & ~cycle.feasible
    groups: list[tuple[tuple[int, ...], Ints]] = [((), np.flatnonzero(refusing))]
    for index, check in enumerate(cycle.checks):
        if (refusing & ~check.ok).any():
            split = [(failed, rows, check.ok.take(rows)) for failed, rows in groups]
            groups = [((*failed, index), rows[~ok]) for failed, rows, ok in split if not ok.all()]
            groups += [(failed, rows[ok]) for failed, rows, ok in split if ok.any()]
    pools = cycle.cluster.nodes.column(pool_of, pool_of)
    found = {
        (str(pools.values[code]), failed): rows[pools.codes.take(rows) == code]
        for failed, rows in groups
        for code in np.flatnonzero(np.bincount(pools.codes.take(rows))).tolist()
    }
    return [
        TurnedDown(pool, found[pool, failed], [cycle.checks[index] for index in failed])
        for pool, failed in sorted(found, key=lambda key: (len(key[1]), key))
    ]


def _explanation(
    pod: Pod, cycle: Cycle, scored: Ints, summary: str, pool_of: PoolOf, every_node: bool = True
) -> PodExplanation:
    nodes, within = cycle.cluster.nodes, considered(cycle, pod.target)
    columns = {name: column.tolist() for name, column in weighted_scores(cycle, scored).items()}
    scores = {row: {name: column[i] for name, column in columns.items()} for i, row in enumerate(scored.tolist())}
    weights = preference(nodes, pod.cls.spec.affinity.node_affinity.preferred)
    by_name = nodes.cached("by name", lambda: np.array([row for _, row in sorted(nodes.rows.items())], np.int64))
    listed_rows = by_name if every_node else by_name[_among(scored, len(nodes))[by_name]]
    verdicts = []
    for row in listed_rows.tolist():
        name, pool = nodes[row].name, pool_of(nodes[row])
        if pod.target and not within[row]:
            verdicts.append(NodeVerdict(name=name, pool=pool, feasible=False, reasons=[NOT_NAMED]))
            continue
        failed = tuple(index for index, check in enumerate(cycle.checks) if not check.ok[row])
        verdicts.append(
            NodeVerdict(
                name=name,
                pool=pool,
                feasible=not failed,
                reasons=list(dict.fromkeys(cycle.checks[index].reason for index in failed)),
                details=list(dict.fromkeys(cycle.checks[index].explain(row) for index in failed)),
                scores=scores.get(row, {}),
                preference=int(weights[row]),
            )
        )
    refused, names = [], nodes.cached("names", lambda: np.array([node.name for node in nodes.by_row], object))
    for pool, rows, checks in turned_down(cycle, within if pod.target else nodes.present, pool_of):
        in_order = by_name[_among(rows, len(nodes))[by_name]]
        details = list(dict.fromkeys(check.summary(in_order) for check in checks))
        refused.append(NodeGroupVerdict(pool=pool, nodes=names[in_order].tolist(), details=details))
    return PodExplanation(ref=pod.ref, workload=pod.cls.owner, summary=summary, nodes=verdicts, refused=refused)


def _among(rows: Ints, size: int) -> Mask:
    return np.bincount(rows, minlength=size) > 0
