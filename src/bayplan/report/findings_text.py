"""Findings and gaps for a terminal."""

from collections.abc import Sequence

from bayplan.report.outline import by_reason
from bayplan.report.page import Cell, Page, Span
from bayplan.results.base import Gap
from bayplan.results.plan import Finding, Severity
from bayplan.results.words import listed

_STYLES: dict[Severity, str] = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}
_MOST_IN_FULL = 12
_MOST_IN_BRIEF = 8
_MOST_DETAILS = 5
_MOST_GAPS = 10


def title(finding: Finding, style: str = "") -> tuple[Cell, ...]:
    return Span(f"{finding.severity}: {finding.code}", style or _STYLES[finding.severity]), "  ", finding.object


def in_full(page: Page, findings: Sequence[Finding], runs: int) -> None:
    for finding in page.some(findings, _MOST_IN_FULL, "findings"):
        chance = f"  (in {finding.seen_in_runs} of {runs} runs)" if finding.seen_in_runs else ""
        page.flow(*title(finding), chance, indent=2)
        page.prose(finding.message, indent=4)
        for detail in page.some(finding.details, _MOST_DETAILS, "reasons", indent=4):
            page.prose(f"- {detail}", indent=4, hang=2)
        if finding.source:
            page.flow(Span(f"at {finding.source}", "dim"), indent=4)
        page.prose(finding.help, indent=4, style="dim")
        page.gap()


def in_brief(page: Page, findings: Sequence[Finding]) -> None:
    for finding in page.some(findings, _MOST_IN_BRIEF, "findings"):
        page.flow(*title(finding, "dim"), indent=2)


def waived(page: Page, findings: Sequence[Finding], indent: int = 2) -> None:
    for finding in page.some(findings, _MOST_IN_BRIEF, "waived findings", indent):
        page.flow(Span(f"waived: {finding.code}", "dim"), "  ", finding.object, indent=indent)
        page.prose(finding.message, indent=indent + 2, style="dim")
        page.prose(f"Reason: {finding.waived}", indent=indent + 2, hang=2)


def gaps(page: Page, not_modelled: Sequence[Gap]) -> None:
    if not_modelled:
        page.heading("Not modelled")
    for reason, objects in page.some(list(by_reason(not_modelled).items()), _MOST_GAPS, "gaps"):
        page.prose(f"? {listed(objects, len(objects) if page.everything else 2)}: {reason}", indent=2, hang=2)
