"""`capacity` for a terminal."""

from bayplan.report import findings_text
from bayplan.report.page import Page, Span
from bayplan.results.capacity import Capacity
from bayplan.results.words import agree, count

_MOST_POOLS = 15
_MOST_LIMITS = 3


def render(capacity: Capacity, page: Page) -> str:
    more = capacity.more
    fit = "any number more fit" if more is None else f"{more:,} more {agree(more, 'fits', 'fit')}"
    if capacity.at_least:
        fit = f"at least {fit}"
    page.prose(f"{capacity.ref}: {capacity.running:,} running, and {fit}.", style="bold")
    page.prose(f"Limited by: {capacity.runs_out}.")
    page.gap()
    for pool in page.some(capacity.pools, _MOST_POOLS, "pools"):
        size = f"  ({count(pool.nodes, 'node')}, {pool.running:,} running)"
        page.flow(Span(pool.pool, "bold"), f": {pool.more:,} more", Span(size, "dim"), indent=2)
        for limit in page.some(pool.limits, _MOST_LIMITS, "limits", indent=6):
            where = "" if limit.nodes == pool.nodes else f" on {count(limit.nodes, 'node')}"
            page.prose(f"{limit.what}{where}: {limit.detail}", indent=6, hang=2)
    findings_text.gaps(page, capacity.not_modelled)
    return page.text()
