"""A plan for a terminal: what changes, what goes wrong, what is unknown, and one line of totals."""

from collections import Counter
from itertools import pairwise

from bayplan.report import findings_text
from bayplan.report.changes import WorkloadChange, machine_counts, pool_changes, workload_changes
from bayplan.report.page import Page, Span
from bayplan.results.plan import Finding, Plan, State, Usage
from bayplan.results.words import count, listed

_SIGNS = {"+": "green", "~": "yellow", "-": "red"}
_MOST_WORKLOADS = 30
_MOST_POOLS = 12
_MOST_POOLS_PER_WORKLOAD = 5
_MOST_VARIATIONS = 12


def render(plan: Plan, page: Page) -> str:
    start = plan.start
    nodes, pods = sum(pool.nodes for pool in start.pools), sum(workload.running for workload in start.workloads)
    page.prose(f"Cluster: {count(nodes, 'node')} in {count(len(start.pools), 'pool')}, {count(pods, 'pod')} running.")
    if not plan.steps:
        _as_it_stands(page, plan)
    for number, (before, after) in enumerate(pairwise([start, *plan.steps]), 1):
        page.heading(f"{f'Step {number}' if len(plan.steps) > 1 else 'Change'}: {after.change}")
        _step(page, plan, before, after)
    if plan.steps and (old := _still_there(plan)):
        page.heading("Problems that were there before")
        findings_text.in_brief(page, old)
    findings_text.gaps(page, plan.not_modelled)
    page.gap()
    page.prose(totals(plan), style="bold red" if plan.fails() else "bold")
    return page.text()


def totals(plan: Plan) -> str:
    if not plan.steps:
        return f"No change given. The cluster has {findings_text.tally(plan.start.findings) or 'no problems'}."
    steps = list(pairwise([plan.start, *plan.steps]))
    changes = [change for before, after in steps for change in workload_changes(before, after, plan.node_pools)]
    signs = Counter(sign for sign, _ in {(change.sign, change.ref) for change in changes})
    started = sum(change.after.created for change in changes if change.after)
    stopped = sum(
        c.after.deleted if c.after else c.before.running + c.before.pending if c.before else 0 for c in changes
    )
    problems = findings_text.tally([f for state in plan.steps for f in state.findings if f.new], "new ")
    machines = machine_counts([group for state in plan.steps for group in state.machines])
    moves = (
        f"{signs['+']:,} to add, {signs['~']:,} to change, {signs['-']:,} to remove; "
        f"{count(started, 'pod')} created, {stopped:,} deleted"
    )
    parts = (machines and f"machines: {machines}", moves if changes else "no pod moves", problems or "no new problems")
    return f"Plan: {'; '.join(filter(None, parts))}."


def _as_it_stands(page: Page, plan: Plan) -> None:
    start = plan.start
    page.gap()
    shown = start.pools if page.everything else start.pools[:_MOST_POOLS]
    rows = [[p.name, f"{p.nodes:,}", f"{p.pods.requested:,}", _share(p.cpu), _share(p.memory)] for p in shown]
    if rows:
        header = [Span(title, "dim") for title in ("pool", "nodes", "pods", "cpu", "memory")]
        page.table([header, *rows], indent=2, right=(1, 2, 3, 4))
    if len(shown) < len(start.pools):
        page.line(Span(f"... and {len(start.pools) - len(shown):,} more pools (--all shows them)", "dim"), indent=2)
    if (changes := workload_changes(None, start, plan.node_pools)) or start.machines or pool_changes(None, start):
        page.heading("As the cluster settles")
        _nodes(page, None, start)
        _workloads(page, changes)
    _variations(page, start, plan.runs)
    if start.findings:
        page.heading("Problems")
        findings_text.in_full(page, start.findings, plan.runs)


def _step(page: Page, plan: Plan, before: State, after: State) -> None:
    _nodes(page, before, after)
    changes = workload_changes(before, after, plan.node_pools)
    _workloads(page, changes)
    if not changes:
        page.line("No pod moves.", indent=2)
    _variations(page, after, plan.runs)
    if new := [finding for finding in after.findings if finding.new]:
        page.heading("New problems")
        findings_text.in_full(page, new, plan.runs)
    remaining = {(finding.code, finding.object) for finding in after.findings}
    troubled = {finding.object for finding in after.findings if finding.severity == "error"}
    cured = [f for f in before.findings if f.severity == "error" and (f.code, f.object) not in remaining]
    if cured := [f for f in cured if f.object not in troubled and f.code not in ("change-refused", "drain-blocked")]:
        page.heading("Problems that go away")
        findings_text.in_brief(page, cured)


def _nodes(page: Page, before: State | None, after: State) -> None:
    for group in after.machines:
        if text := machine_counts([group]) or ("updated in place" if group.causes else ""):
            page.line(
                Span("~ ", "yellow"),
                f"machines {group.group}: {text}",
                Span(", blocked" * group.blocked, "red"),
                indent=2,
            )
            for cause in group.causes:
                page.prose(cause, indent=6, hang=2, style="dim")
    for name, text in page.some(pool_changes(before, after), _MOST_POOLS, "pools"):
        page.line(Span("~ ", "yellow"), f"pool {name}: {text}", indent=2)
    for verdict, done, style in (("drained", True, ""), ("drain blocked", False, "red")):
        if names := [name for name, drained in after.drained.items() if drained == done]:
            page.prose(f"~ {verdict}: {listed(names)}", indent=2, hang=2, style=style)
    page.gap()


def _workloads(page: Page, changes: list[WorkloadChange]) -> None:
    shown = changes if page.everything else changes[: _MOST_WORKLOADS + 1]
    width = min(max((len(change.ref) for change in shown), default=0), page.width // 2 + 10)
    for change in page.some(changes, _MOST_WORKLOADS, "workloads"):
        sign, counts = Span(f"{change.sign} ", _SIGNS[change.sign]), change.counts
        trouble = Span(f", {change.trouble}" if change.trouble else "", "red")
        if max(width, len(change.ref)) + len(counts + trouble.text) + 6 <= page.width:
            page.line(sign, Span(change.ref.ljust(width), "bold"), "  ", counts, trouble, indent=2)
        else:
            page.line(sign, Span(change.ref, "bold"), indent=2)
            page.line(counts, trouble, indent=6)
        pools = change.placement
        if len(pools) > _MOST_POOLS_PER_WORKLOAD + 1 and not page.everything:
            pools[_MOST_POOLS_PER_WORKLOAD:] = [f"{len(pools) - _MOST_POOLS_PER_WORKLOAD} more pools"]
        page.prose("; ".join(filter(None, (", ".join(pools), change.availability))), indent=6, style="dim")


def _variations(page: Page, state: State, runs: int) -> None:
    if runs == 1:
        return
    if not state.varies:
        page.gap()
        page.line(f"These counts are the same in all {runs} runs.", indent=2)
        return
    page.heading(f"Depends on ties (over {runs} runs; all other counts are the same in each)")
    by_object: dict[str, list[str]] = {}
    for each in state.varies:
        by_object.setdefault(each.object, []).append(f"{each.least:,} to {each.most:,} {each.what}")
    for ref, ranges in page.some(list(by_object.items()), _MOST_VARIATIONS, "workloads"):
        page.prose(f"{ref}: {', '.join(ranges)}", indent=2, hang=4)


def _still_there(plan: Plan) -> list[Finding]:
    at_start = {(finding.code, finding.object) for finding in plan.start.findings}
    return [f for f in plan.steps[-1].findings if not f.new and (f.code, f.object) in at_start]


def _share(usage: Usage) -> str:
    return f"{usage.requested / usage.allocatable:.0%}" if usage.allocatable else "-"
