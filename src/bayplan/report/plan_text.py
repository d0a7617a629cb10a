"""A plan for a terminal: what changes, what goes wrong, what is unknown, and one line of totals."""

from bayplan.report import findings_text, money, outline
from bayplan.report.changes import WorkloadChange, drains, machine_change, pool_changes, workload_changes
from bayplan.report.page import Page, Span
from bayplan.results.plan import Plan, State, Usage
from bayplan.results.words import listed

_SIGNS = {"+": "green", "~": "yellow", "-": "red"}
_MOST_WORKLOADS = 30
_MOST_POOLS = 12
_MOST_HARMLESS = 3
_MOST_POOLS_PER_WORKLOAD = 5
_MOST_VARIATIONS = 12
_MOST_WAIVERS = 8


def render(plan: Plan, page: Page) -> str:
    page.prose(outline.size(plan.start))
    if disruption := outline.disruption(plan):
        page.prose(disruption, style="bold")
    if not plan.steps:
        _as_it_stands(page, plan)
    for title, before, after in outline.steps(plan):
        page.heading(f"{title}: {after.change}")
        _step(page, plan, before, after)
    if old := outline.still_there(plan):
        page.heading("Problems that were there before")
        findings_text.in_brief(page, old)
    _waivers(page, plan)
    findings_text.gaps(page, plan.not_modelled)
    page.gap()
    page.prose(outline.totals(plan), style="bold red" if plan.fails() else "bold")
    return page.text()


def _as_it_stands(page: Page, plan: Plan) -> None:
    start = plan.start
    page.gap()
    shown = start.pools if page.everything else start.pools[:_MOST_POOLS]
    rows = [[p.name, f"{p.nodes:,}", f"{p.pods.requested:,}", _share(p.cpu), _share(p.memory)] for p in shown]
    if rows:
        header = [Span(title, "dim") for title in ("pool", "nodes", "pods", "cpu", "memory")]
        page.table([header, *rows], indent=2, right=(1, 2, 3, 4))
    if len(shown) < len(start.pools):
        page.flow(Span(f"... and {len(start.pools) - len(shown):,} more pools (--all shows them)", "dim"), indent=2)
    if (changes := workload_changes(None, start, plan.node_pools)) or start.machines or pool_changes(None, start):
        page.heading("As the cluster settles")
        _nodes(page, None, start)
        _workloads(page, changes)
    _variations(page, start, plan.runs)
    if problems := plan.at_issue():
        page.heading("Problems")
        findings_text.in_full(page, problems, plan.runs)


def _step(page: Page, plan: Plan, before: State, after: State) -> None:
    _nodes(page, before, after)
    changes = workload_changes(before, after, plan.node_pools)
    _workloads(page, changes)
    if not changes:
        page.line(f"{outline.no_moves(after).capitalize()}.", indent=2)
    if harmless := [change.object for change in outline.with_effect("none", after)]:
        names = listed(harmless, len(harmless) if page.everything else _MOST_HARMLESS)
        page.prose(f"No effect on placement: {names}", indent=2, hang=2, style="dim")
    _variations(page, after, plan.runs)
    if new := outline.brought(after):
        page.heading("New problems")
        findings_text.in_full(page, new, plan.runs)
    if cured := outline.cured(before, after):
        page.heading("Problems that go away")
        findings_text.in_brief(page, cured)


def _nodes(page: Page, before: State | None, after: State) -> None:
    for group in after.machines:
        if text := machine_change(group):
            page.flow(
                Span("~ ", "yellow"),
                f"machines {group.group}: {text}",
                Span(", blocked" if group.blocked else "", "red"),
                indent=2,
            )
            for cause in group.causes:
                page.prose(cause, indent=6, hang=2, style="dim")
    for name, text in page.some(pool_changes(before, after), _MOST_POOLS, "pools"):
        page.flow(Span("~ ", "yellow"), f"pool {name}: {text}", indent=2)
    if after.cost_change:
        page.flow(Span("~ ", "yellow"), money.cost_line(after.cost_change), indent=2)
    for verdict, names in drains(after).items():
        page.prose(f"~ {verdict}: {listed(names)}", indent=2, hang=2, style="" if verdict == "drained" else "red")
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
            page.flow(counts, trouble, indent=6, hang=0)
        pools = change.placement
        if len(pools) > _MOST_POOLS_PER_WORKLOAD + 1 and not page.everything:
            pools[_MOST_POOLS_PER_WORKLOAD:] = [f"{len(pools) - _MOST_POOLS_PER_WORKLOAD} more pools"]
        page.prose("; ".join(filter(None, (", ".join(pools), change.availability))), indent=6, style="dim")


def _variations(page: Page, state: State, runs: int) -> None:
    if runs == 1:
        return
    if not state.varies:
        page.gap()
        page.prose(f"These counts are the same in all {runs} runs.", indent=2)
        return
    page.heading(f"Depends on ties (over {runs} runs; all other counts are the same in each)")
    for ref, ranges in page.some(list(outline.ranges(state).items()), _MOST_VARIATIONS, "workloads"):
        page.prose(f"{ref}: {ranges}", indent=2, hang=4)


def _waivers(page: Page, plan: Plan) -> None:
    if waived := plan.waived():
        page.heading("Waived")
        findings_text.waived(page, waived)
    if plan.unused_waivers:
        page.heading("Unused waivers")
    for waiver in page.some(plan.unused_waivers, _MOST_WAIVERS, "waivers"):
        page.prose(str(waiver), indent=2, hang=2)


def _share(usage: Usage) -> str:
    return f"{usage.requested / usage.allocatable:.0%}" if usage.allocatable else "-"
