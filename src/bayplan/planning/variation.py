"""Several runs as one plan: what is certain, and what depends on how ties fall."""

from collections import Counter

from msgspec.structs import replace

from bayplan.findings.rules import ranked
from bayplan.results.plan import RANK, Finding, Plan, State, Variation


def combine(plans: list[Plan]) -> Plan:
    pools = [plan.node_pools for plan in plans]
    by_step = zip(*([plan.start, *plan.steps] for plan in plans), strict=True)
    states = [
        replace(runs[0], findings=_findings(list(runs)), varies=_variations(list(runs), pools)) for runs in by_step
    ]
    gaps = sorted({gap for plan in plans for gap in plan.not_modelled}, key=lambda gap: (gap.object, gap.reason))
    unused = [waiver for waiver in plans[0].unused_waivers if all(waiver in plan.unused_waivers for plan in plans)]
    return replace(
        plans[0], start=states[0], steps=states[1:], not_modelled=gaps, runs=len(plans), unused_waivers=unused
    )


def _findings(runs: list[State]) -> list[Finding]:
    """Every run's findings. One that some runs escape only might happen, so it is no error."""
    seen: dict[tuple[str, str], dict[int, list[Finding]]] = {}
    for number, state in enumerate(runs):
        for finding in state.findings:
            seen.setdefault(finding.key, {}).setdefault(number, []).append(finding)
    # Ties may decide which of two workloads is left out, but some new error is then still certain.
    always_fails = all(any(f.new and f.severity == "error" and not f.waived for f in state.findings) for state in runs)
    combined = []
    for by_run in seen.values():
        hits = [found for found in by_run.values() if any(f.new for f in found)] or list(by_run.values())
        for finding in hits[0]:
            if len(hits) < len(runs):
                demote = RANK[finding.severity] > RANK["warning"] and not (always_fails and 0 in by_run)
                finding = replace(finding, seen_in_runs=len(hits), severity="warning" if demote else finding.severity)
            combined.append(finding)
    return ranked(combined)


def _variations(runs: list[State], pools: list[dict[str, str]]) -> list[Variation]:
    counts = [_counts(state, pool_of) for state, pool_of in zip(runs, pools, strict=True)]
    ranges = ((key, [each[key] for each in counts]) for key in sorted({key for each in counts for key in each}))
    return [
        Variation(object=ref, what=what, least=min(values), most=max(values))
        for (ref, what), values in ranges
        if min(values) != max(values)
    ]


def _counts(state: State, pool_of: dict[str, str]) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    for workload in state.workloads:
        counts[workload.ref, "running"] = workload.running
        counts[workload.ref, "pending"] = workload.pending
        counts[workload.ref, "without an IP"] = workload.without_ip
        counts[workload.ref, "unable to start"] = workload.not_started
        counts[workload.ref, "lowest available"] = workload.lowest_available
        for node, pods in workload.nodes.items():
            counts[workload.ref, f"in {pool_of.get(node, node)}"] += pods
    for pool in state.pools:
        counts[f"pool {pool.name}", "nodes"] = pool.nodes
    counts["drain", "nodes blocked"] = sum(not done for done in state.drained.values())
    return counts
