"""Scenario results for a terminal."""

from bayplan.report import findings_text
from bayplan.report.page import Page, Span
from bayplan.results.tests import TestReport
from bayplan.results.words import count


def render(report: TestReport, page: Page) -> str:
    for scenario in report.scenarios:
        verdict = Span("ok    ", "green") if scenario.passed else Span("FAIL  ", "bold red")
        page.flow(verdict, scenario.name, Span(f"  ({count(scenario.checks, 'check')})", "dim"), hang=6)
        for failure in scenario.failures:
            page.prose(failure.described(scenario.file), indent=6, hang=2)
        findings_text.waived(page, scenario.waived, indent=6)
    passed = sum(scenario.passed for scenario in report.scenarios)
    page.gap()
    page.line(Span(f"{passed} passed, {len(report.scenarios) - passed} failed", "bold"))
    return page.text()
