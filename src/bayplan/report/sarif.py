"""A plan's findings as SARIF 2.1.0, for code scanning and editors."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from bayplan.report import json, outline
from bayplan.report.escaping import printable
from bayplan.results.explain import Explanation, Explanations
from bayplan.results.plan import Finding, Location, Plan

Json = dict[str, Any]

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def render(plan: Plan, explanations: Explanations, *, version: str, root: Path, fallback: Location) -> str:
    """Files are named from `root`. A finding that no file holds is put at `fallback`: GitHub refuses one with none."""
    findings = list(_findings(plan))
    codes = {finding.code for _, finding in findings}
    rules = [_rule(each) for each in explanations.findings if each.code in codes]
    indexes = {rule["id"]: index for index, rule in enumerate(rules)}
    seen: Counter[tuple[str, str]] = Counter()
    results = []
    for step, finding in findings:
        seen[finding.key] += 1
        place = _place(finding.source or fallback, root) | {"logicalLocations": [_logical(finding.object)]}
        result = _result(finding, step, plan) | {"ruleIndex": indexes[finding.code], "locations": [place]}
        results.append(result | _fingerprint(finding, seen[finding.key]))
    driver = {"name": "bayplan", "version": version, "rules": rules}
    run = {"tool": {"driver": driver}, "invocations": [_invocation(plan, root)], "results": results}
    return json.render({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _findings(plan: Plan) -> Iterator[tuple[str, Finding]]:
    """Old problems are included, or code scanning would call them fixed. With several steps, each names its own."""
    if len(plan.steps) > 1:
        yield from ((title, finding) for title, _, after in outline.steps(plan) for finding in outline.brought(after))
    else:
        yield from (("", finding) for finding in plan.at_issue())
    yield from (("", finding) for finding in (*outline.still_there(plan), *plan.waived()))


def _rule(rule: Explanation) -> Json:
    return {
        "id": rule.code,
        "shortDescription": {"text": rule.summary},
        "fullDescription": _message(rule.text.partition("\n\n")[0]),
        "help": {"text": rule.text, "markdown": rule.text},
    }


def _result(finding: Finding, step: str, plan: Plan) -> Json:
    lines = [f"{step}: {finding.message}" if step else finding.message, *finding.details, finding.help]
    lines += [f"Seen in {finding.seen_in_runs} of {plan.runs} runs."] if finding.seen_in_runs else []
    lines += [f"Waived: {finding.waived}"] if finding.waived else []
    result: Json = {
        "ruleId": finding.code,
        # Not every reader heeds a suppression, and a waived finding must not fail a check.
        "level": "note" if finding.waived else finding.severity,
        "message": _message(*lines),
        "suppressions": [],
        "properties": {"severity": finding.severity, "pods": finding.pods},
    }
    if finding.waived:
        result["suppressions"] = [
            {"kind": "external", "status": "accepted", "justification": printable(finding.waived)}
        ]
    if plan.steps:
        result["baselineState"] = "new" if finding.new else "unchanged"
    return result


def _fingerprint(finding: Finding, occurrence: int) -> Json:
    """It stays the same when lines move and counts change. GitHub reads it only under the second name."""
    digest = hashlib.sha256(ascii(finding.key).encode()).hexdigest()
    value = f"{digest[:32]}:{occurrence}"
    return {"partialFingerprints": {"codeAndObject/v1": value, "primaryLocationLineHash": value}}


def _invocation(plan: Plan, root: Path) -> Json:
    gaps = [
        {
            "level": "note",
            "message": _message(f"Not modelled: {gap.object}: {gap.reason}"),
            "locations": [{"logicalLocations": [_logical(gap.object)]}],
        }
        for gap in plan.not_modelled
    ]
    unused = [
        {
            "level": "warning",
            "message": _message(str(each)),
            "locations": [_place(each.source, root)] if each.source else [],
        }
        for each in plan.unused_waivers
    ]
    return {"executionSuccessful": True, "toolExecutionNotifications": gaps, "toolConfigurationNotifications": unused}


def _place(location: Location, root: Path) -> Json:
    """A file outside the root goes by its name in the plan, so that the same input gives the same bytes."""
    path = Path(os.path.normpath(root / location.path))
    within = next((each for each in (path, path.resolve()) if each.is_relative_to(root)), None)
    uri = quote(os.fsencode(within.relative_to(root).as_posix() if within else location.file))
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": location.line or 1}}}


def _logical(ref: str) -> Json:
    return {"fullyQualifiedName": printable(ref), "kind": "resource"}


def _message(*lines: str) -> Json:
    """Even in SARIF's plain text, `[text](target)` is a link and `{0}` a placeholder."""
    text = "\n".join(map(printable, filter(None, lines)))
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    if re.search(r"\{\d+\}", text):
        text = re.sub("[{}]", r"\g<0>\g<0>", text)
    return {"text": text}
