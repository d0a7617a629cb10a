"""`savings` for a terminal: what to do, and what is in the way, the dearest first."""

from itertools import groupby

from bayplan.report import findings_text
from bayplan.report.money import apart_from, dollars
from bayplan.report.page import Page, Span
from bayplan.results.cost import HOURS_A_MONTH
from bayplan.results.savings import Action, Savings
from bayplan.results.words import count

_MOST_ACTIONS = 20
_MOST_HELD = 10
_MOST_REASONS = 3


def render(savings: Savings, page: Page) -> str:
    if savings.actions:
        page.heading("These work all together")
    dearest_first = sorted(savings.actions, key=lambda action: -(action.hourly_saving or 0))
    for action in page.some(dearest_first, _MOST_ACTIONS, "nodes"):
        page.flow(*_action(action), Span(f"  {_monthly(action.hourly_saving)}", "dim"), indent=2, hang=4)
    if savings.blockers:
        page.heading("In the way")
    by_node = [list(own) for _, own in groupby(savings.blockers, key=lambda blocker: blocker.node)]
    for own in page.some(by_node, _MOST_HELD, "nodes"):
        page.flow(Span(own[0].node, "bold"), Span(f"  {_monthly(own[0].hourly_saving)}", "dim"), indent=2)
        for blocker in page.some(own, _MOST_REASONS, "reasons", indent=4):
            page.prose(blocker.reason, indent=4, hang=2)
    findings_text.gaps(page, savings.not_modelled)
    page.gap()
    page.prose(_totals(savings), style="bold")
    page.prose(
        f"By {savings.basis}." if savings.basis else "No node has a price; --prices gives them one.", style="dim"
    )
    return page.text()


def _action(action: Action) -> list[Span]:
    names, kind = Span(", ".join(action.nodes), "bold"), action.instance_type
    if action.replacement:
        return [Span("~ ", "yellow"), Span("swap "), names, Span(f": {kind} -> {action.replacement}")]
    return [Span("- ", "red"), Span("remove "), names, Span(f" ({kind})" if kind else "")]


def _monthly(hourly: float | None) -> str:
    return "no price" if hourly is None else f"{dollars(hourly * HOURS_A_MONTH)} a month"


def _totals(savings: Savings) -> str:
    swapped = sum(action.replacement is not None for action in savings.actions)
    moves = f"{count(len(savings.actions) - swapped, 'node')} to remove, {swapped:,} to swap"
    before, after = savings.hourly.before, savings.hourly.after
    if before is None or after is None:
        return f"Savings: {moves}."
    money = f"{dollars((before - after) * HOURS_A_MONTH)} of {_monthly(before)}"
    return f"Savings: {money}{apart_from(savings.unpriced)}; {moves}."
