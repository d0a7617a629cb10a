"""Naming, in a new finding, the edit that led to it."""

from collections.abc import Sequence

from msgspec.structs import replace

from bayplan.results.plan import Finding
from bayplan.simulation.log import Cause

_MOST = 3
_SPEAK_FOR_THEMSELVES = ("change-not-simulated", "change-refused", "plan-incomplete")


def with_causes(findings: list[Finding], causes: Sequence[Cause]) -> list[Finding]:
    """Where no edit touched the finding's object, any of them may be behind it."""

    def explained(finding: Finding) -> Finding:
        if not finding.new or finding.code in _SPEAK_FOR_THEMSELVES:
            return finding
        own = [cause for cause in causes if finding.object in cause.objects or not cause.objects]
        return replace(finding, details=[*finding.details, *(cause.text for cause in (own or causes)[:_MOST])])

    return [explained(finding) for finding in findings] if causes else findings
