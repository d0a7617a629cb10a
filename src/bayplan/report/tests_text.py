"""Scenario results for a terminal."""

from bayplan.report.page import Page, Span
from bayplan.results.tests import TestReport
from bayplan.results.words import count


def render(report: TestReport, page: Page) -> str:
    for scenario in report.scenarios:
        verdict = Span("ok    ", "green") if scenario.passed else Span("FAIL  ", "bold red")
        page.line(verdict, scenario.name, Span(f"  ({count(scenario.checks, 'check')})", "dim"))
        for failure in scenario.failures:
            place = f"{scenario.file}:{failure.line}" if failure.line else scenario.file
            page.prose(f"{place}: step {failure.step}: {failure.message}", indent=6, hang=2)
    passed = sum(scenario.passed for scenario in report.scenarios)
    page.gap()
    page.line(Span(f"{passed} passed, {len(report.scenarios) - passed} failed", "bold"))
    return page.text()
