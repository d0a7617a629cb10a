"""Findings and gaps for a terminal."""

from collections import Counter
from collections.abc import Sequence

from bayplan.report.page import Page, Span
from bayplan.results.base import Gap
from bayplan.results.plan import Finding, Severity
from bayplan.results.words import count, listed

_STYLES: dict[Severity, str] = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}
_MOST_IN_FULL = 12
_MOST_IN_BRIEF = 8
_MOST_DETAILS = 5
_MOST_GAPS = 10


def in_full(page: Page, findings: Sequence[Finding], runs: int) -> None:
    for finding in page.some(findings, _MOST_IN_FULL, "findings"):
        chance = f"  (in {finding.seen_in_runs} of {runs} runs)" if finding.seen_in_runs else ""
        page.line(
            Span(f"{finding.severity}: {finding.code}", _STYLES[finding.severity]),
            "  ",
            finding.object,
            chance,
            indent=2,
        )
        page.prose(finding.message, indent=4)
        for detail in page.some(finding.details, _MOST_DETAILS, "reasons", indent=4):
            page.prose(f"- {detail}", indent=4, hang=2)
        if finding.source:
            page.line(Span(f"at {finding.source}", "dim"), indent=4)
        page.prose(finding.help, indent=4, style="dim")
        page.gap()


def in_brief(page: Page, findings: Sequence[Finding]) -> None:
    for finding in page.some(findings, _MOST_IN_BRIEF, "findings"):
        page.line(Span(f"{finding.severity}: {finding.code}", "dim"), "  ", finding.object, indent=2)


def tally(findings: Sequence[Finding], adjective: str = "") -> str:
    """`2 new errors, 1 new warning`"""
    counts = Counter(finding.severity for finding in findings)
    return ", ".join(count(counts[severity], f"{adjective}{severity}") for severity in _STYLES if counts[severity])


def gaps(page: Page, not_modelled: Sequence[Gap]) -> None:
    by_reason: dict[str, list[str]] = {}
    for gap in not_modelled:
        by_reason.setdefault(gap.reason, []).append(gap.object)
    if by_reason:
        page.heading("Not modelled")
    for reason, objects in page.some(list(by_reason.items()), _MOST_GAPS, "gaps"):
        page.prose(f"? {listed(objects, len(objects) if page.everything else 2)}: {reason}", indent=2, hang=2)
