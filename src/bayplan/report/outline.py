"""A plan's findings, sorted into the groups that every format shows, and its line of totals."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from bayplan.report.changes import machine_counts, workload_changes
from bayplan.results.base import Gap
from bayplan.results.plan import RANK, Finding, ObjectChange, Plan, State
from bayplan.results.words import count, listed


def steps(plan: Plan) -> Iterator[tuple[str, State, State]]:
    """Each step's title, and the states before and after it."""
    for number, (before, after) in enumerate(pairwise([plan.start, *plan.steps]), 1):
        yield f"Step {number}" if len(plan.steps) > 1 else "Change", before, after


def brought(state: State) -> list[Finding]:
    return [finding for finding in state.findings if finding.new and not finding.waived]


def cured(before: State, after: State) -> list[Finding]:
    """Errors that go away. One that only stands for an event of its step is not cured by the next."""
    remaining = {finding.key for finding in after.findings}
    troubled = {finding.object for finding in after.findings if finding.severity == "error"}
    gone = [f for f in before.findings if f.severity == "error" and f.key not in remaining]
    return [f for f in gone if f.object not in troubled and f.code not in ("change-refused", "drain-blocked")]


def still_there(plan: Plan) -> list[Finding]:
    """The problems of the start that the last step leaves as they were."""
    at_start = {finding.key for finding in plan.start.findings}
    last = plan.steps[-1].findings if plan.steps else ()
    return [f for f in last if not f.new and not f.waived and f.key in at_start]


def by_reason(not_modelled: Sequence[Gap]) -> dict[str, list[str]]:
    objects: dict[str, list[str]] = {}
    for gap in not_modelled:
        objects.setdefault(gap.reason, []).append(gap.object)
    return objects


def ranges(state: State) -> dict[str, str]:
    """For each object, its counts that depend on ties: `2 to 3 running, 0 to 1 pending`."""
    by_object: dict[str, list[str]] = {}
    for each in state.varies:
        by_object.setdefault(each.object, []).append(f"{each.least:,} to {each.most:,} {each.what}")
    return {ref: ", ".join(texts) for ref, texts in by_object.items()}


def tally(findings: Sequence[Finding], adjective: str = "") -> str:
    """`2 new errors, 1 new warning`"""
    counts = Counter(finding.severity for finding in findings)
    worst_first = sorted(counts, key=RANK.__getitem__, reverse=True)
    return ", ".join(count(counts[severity], f"{adjective}{severity}") for severity in worst_first)


def with_effect(effect: str, *states: State) -> list[ObjectChange]:
    return [change for state in states for change in state.changes if change.effect == effect]


def outcome(findings: Sequence[Finding], steps: Sequence[State]) -> str:
    """`1 new warning, 1 change not simulated`. It claims that there are no problems only where it looked."""
    adjective = "new " if steps else ""
    parts = [tally(findings, adjective)]
    if unknown := with_effect("unknown", *steps):
        parts.append(f"{count(len(unknown), 'change')} not simulated")
    return ", ".join(filter(None, parts)) or f"no {adjective}problems"


def no_moves(*states: State) -> str:
    return "no pod moves in what was simulated" if with_effect("unknown", *states) else "no pod moves"


def verdict(plan: Plan) -> str:
    """`1 new error, 2 waived`"""
    waived = len(plan.waived())
    problems = outcome(plan.at_issue(), plan.steps)
    return f"{problems}, {waived:,} waived" if waived else problems


def size(state: State) -> str:
    nodes, pods = sum(pool.nodes for pool in state.pools), sum(workload.running for workload in state.workloads)
    return f"Cluster: {count(nodes, 'node')} in {count(len(state.pools), 'pool')}, {count(pods, 'pod')} running."


def disruption(plan: Plan) -> str:
    """`This replaces 14 nodes and moves 212 pods.`, and what blocks. Empty if no autoscaler takes a node away."""
    every = [each for state in plan.steps for each in state.disruptions]
    nodes: Counter[str] = Counter()
    for each in every:
        nodes[each.action] += len(each.nodes)
    sentences = []
    if actions := [f"{action}s {count(number, 'node')}" for action, number in nodes.items() if number]:
        moves = f"moves {count(sum(each.pods for each in every), 'pod')}"
        sentences.append(f"This {listed([*actions, moves])}.")
    gone = {node for each in every for node in each.nodes}
    if blocked := {node: why for each in every for node, why in each.blocked.items() if node not in gone}:
        (first, _), *others = Counter(blocked.values()).most_common()
        more = f"; and {count(len(others), 'other reason')}" if others else ""
        sentences.append(f"{count(len(blocked), 'node')} should go and cannot: {first}{more}.")
    return " ".join(sentences)


def totals(plan: Plan) -> str:
    if not plan.steps:
        return f"No change given. The cluster has {verdict(plan)}."
    changes = [each for _, before, after in steps(plan) for each in workload_changes(before, after, plan.node_pools)]
    signs = Counter(sign for sign, _ in {(change.sign, change.ref) for change in changes})
    started = sum(change.after.created for change in changes if change.after)
    stopped = sum(
        c.after.deleted if c.after else c.before.running + c.before.pending if c.before else 0 for c in changes
    )
    machines = machine_counts([group for state in plan.steps for group in state.machines])
    moves = (
        f"{signs['+']:,} to add, {signs['~']:,} to change, {signs['-']:,} to remove; "
        f"{count(started, 'pod')} created, {stopped:,} deleted"
    )
    parts = (machines and f"machines: {machines}", moves if changes else no_moves(*plan.steps), verdict(plan))
    return f"Plan: {'; '.join(filter(None, parts))}."
