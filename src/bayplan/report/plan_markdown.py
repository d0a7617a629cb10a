"""A plan as a pull-request comment: the verdict, what goes wrong, what changes, and what is unknown."""

from collections.abc import Iterator, Sequence

from bayplan.report import escaping, money, outline
from bayplan.report.changes import WorkloadChange, drains, machine_change, pool_changes, workload_changes
from bayplan.report.comment import Item, Section, fitted
from bayplan.results.plan import Finding, Plan, State
from bayplan.results.words import listed

# What a reviewer can least do without comes first.
_NOUNS = (
    *("error", "modelling gap", "warning", "waived finding", "node change", "workload", "note"),
    *("unused waiver", "varying count", "cured problem", "old problem", "harmless change"),
)
_LONGEST_TEXT = 600
_MOST_IN_FULL = 20
_MOST_DETAILS = 5
_MOST_POOLS = 5
_MOST_UNFOLDED = 15
_WORKLOADS = "| | Workload | Pods | Pools | On the way |\n|---|---|---|---|---|"


def render(plan: Plan) -> str:
    title = f"### bayplan: {outline.verdict(plan)}"
    head = "\n\n".join(
        filter(None, (title, _text(outline.disruption(plan)), outline.totals(plan), outline.size(plan.start)))
    )
    return fitted(head, list(_sections(plan)), _NOUNS)


def _sections(plan: Plan) -> Iterator[Section]:
    if not plan.steps:
        yield _list("Problems", _problems(plan.at_issue(), plan.runs))
        yield from _changes("As the cluster settles", plan, None, plan.start)
    for title, before, after in outline.steps(plan):
        lead = f"{title}: " if len(plan.steps) > 1 else ""
        yield _list(f"{lead}New problems", _problems(outline.brought(after), plan.runs))
        yield from _changes(f"{title}: {_text(after.change)}", plan, before, after)
        yield _list(f"{lead}Problems that go away", [_brief(f, "cured problem") for f in outline.cured(before, after)])
    yield _list("Waived", [_waived(finding) for finding in plan.waived()])
    yield _list("Unused waivers", [Item(f"- {_text(str(each))}", "unused waiver") for each in plan.unused_waivers])
    yield _list("Not modelled", [_gap(*each) for each in outline.by_reason(plan.not_modelled).items()])
    old = [_brief(finding, "old problem") for finding in outline.still_there(plan)]
    yield _folded(f"Problems that were there before ({len(old):,})", "", old)


def _changes(title: str, plan: Plan, before: State | None, after: State) -> Iterator[Section]:
    nodes = [Item(f"- {text}", "node change") for text in _nodes(before, after)]
    yield _list(title, nodes)
    rows = [_row(change) for change in workload_changes(before, after, plan.node_pools)]
    heading = "" if nodes else f"#### {title}\n\n"
    if len(rows) > _MOST_UNFOLDED:
        folded = _folded(f"{len(rows):,} workloads", f"\n{_WORKLOADS}", rows)
        yield folded._replace(opening=heading + folded.opening)
    else:
        yield Section(heading + _WORKLOADS, rows)
    harmless = [Item(f"- {_code(change.object)}", "harmless change") for change in outline.with_effect("none", after)]
    yield _folded(f"No effect on placement ({len(harmless):,})", "", harmless)
    varying = [Item(f"- {_code(ref)}: {_text(text)}", "varying count") for ref, text in outline.ranges(after).items()]
    yield _folded(f"Depends on ties (over {plan.runs} runs)", "", varying)


def _list(title: str, items: Sequence[Item]) -> Section:
    return Section(f"#### {title}\n", items)


def _folded(summary: str, header: str, items: Sequence[Item]) -> Section:
    return Section(f"<details><summary>{summary}</summary>\n{header}", items, "\n</details>")


def _problems(findings: Sequence[Finding], runs: int) -> list[Item]:
    """Past the first few, only the message, so that more of them fit."""
    items = []
    for number, finding in enumerate(findings):
        place = f" at {_code(str(finding.source))}" if finding.source else ""
        chance = f" (in {finding.seen_in_runs} of {runs} runs)" if finding.seen_in_runs else ""
        lines = [f"- {_title(finding)}{place}{chance}<br>{_text(finding.message)}"]
        if number < _MOST_IN_FULL:
            more = [*_first(finding.details, _MOST_DETAILS, "reasons"), finding.help]
            lines += [f"  - {_text(text)}" for text in more if text]
        items.append(Item("\n".join(lines), finding.severity))
    return items


def _title(finding: Finding) -> str:
    return f"**{'waived ' if finding.waived else ''}{finding.severity}: {finding.code}** {_code(finding.object)}"


def _brief(finding: Finding, noun: str) -> Item:
    return Item(f"- {_title(finding)}", noun)


def _waived(finding: Finding) -> Item:
    text = f"- {_title(finding)}<br>{_text(finding.message)}\n  - Reason: {_text(finding.waived or '')}"
    return Item(text, "waived finding")


def _gap(reason: str, objects: list[str]) -> Item:
    return Item(f"- {listed(map(_code, objects))}: {_text(reason)}", "modelling gap")


def _nodes(before: State | None, after: State) -> Iterator[str]:
    for group in after.machines:
        if text := machine_change(group):
            causes = (f"\n  - {_text(cause)}" for cause in _first(group.causes, _MOST_DETAILS, "causes"))
            yield f"machines {_code(group.group)}: {text}{', **blocked**' if group.blocked else ''}{''.join(causes)}"
    for name, text in pool_changes(before, after):
        yield f"pool {_code(name)}: {_text(text)}"
    if after.cost_change:
        yield _text(money.cost_line(after.cost_change))
    for verdict, names in drains(after).items():
        yield f"{verdict}: {listed(map(_code, names))}"


def _row(change: WorkloadChange) -> Item:
    pods = _text(change.counts) + (f", **{change.trouble}**" if change.trouble else "")
    pools = ", ".join(_first(change.placement, _MOST_POOLS, "pools"))
    cells = (_code(change.sign), _code(change.ref), pods, _text(pools), change.availability)
    return Item(f"| {' | '.join(cells)} |", "workload")


def _first(items: Sequence[str], most: int, noun: str) -> Sequence[str]:
    return items if len(items) <= most + 1 else [*items[:most], f"{len(items) - most:,} more {noun}"]


def _text(text: str) -> str:
    return escaping.markdown(_clipped(text).replace(" -> ", " → "))


def _code(text: str) -> str:
    return escaping.markdown_code(_clipped(text))


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."
