"""Scenario results as JUnit XML: a test case for each scenario."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bayplan.report.escaping import printable
from bayplan.results.tests import ScenarioResult, TestReport


def render(report: TestReport) -> str:
    return _document([_case(scenario) for scenario in report.scenarios])


def render_error(message: str, file: str | None) -> str:
    """Input that could not be read, so that CI shows the cause where it would have shown the results."""
    case = Element("testcase", name="reading the scenarios", classname=printable(file or "bayplan"))
    SubElement(case, "error", type="bad input", message=printable(message)).text = printable(message)
    return _document([case])


def _case(scenario: ScenarioResult) -> Element:
    name, file = printable(scenario.name), printable(scenario.file)
    case = Element("testcase", name=name, classname=file, file=file, assertions=str(scenario.checks))
    if scenario.failures:
        first, *others = scenario.failures
        summary = f"step {first.step}: {first.message}" + (f" (and {len(others):,} more)" if others else "")
        lines = (printable(failure.described(scenario.file)) for failure in scenario.failures)
        SubElement(case, "failure", type="expectation", message=printable(summary)).text = "\n".join(lines)
        if first.line:
            case.set("line", str(first.line))
    if scenario.waived:
        lines = (printable(f"waived: {each.code} {each.object}: {each.waived}") for each in scenario.waived)
        SubElement(case, "system-out").text = "\n".join(lines)
    return case


def _document(cases: list[Element]) -> str:
    """With no times, so that the same input gives the same bytes."""
    counts = {f"{tag}s": str(sum(case.find(tag) is not None for case in cases)) for tag in ("failure", "error")}
    attributes = {"name": "bayplan", "tests": str(len(cases)), **counts}
    root = Element("testsuites", attributes)
    SubElement(root, "testsuite", attributes, skipped="0").extend(cases)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
