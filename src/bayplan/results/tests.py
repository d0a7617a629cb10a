"""Whether scenarios meet their expectations."""

from bayplan.results.base import FORMAT_VERSION, Record
from bayplan.results.plan import Finding


class Failure(Record, frozen=True, kw_only=True):
    step: int  # from 1
    line: int | None
    message: str

    def described(self, file: str) -> str:
        place = f"{file}:{self.line}" if self.line else file
        return f"{place}: step {self.step}: {self.message}"


class ScenarioResult(Record, frozen=True, kw_only=True):
    name: str
    file: str
    checks: int
    passed: bool
    failures: list[Failure]
    waived: list[Finding] = []  # `noFindings` passes over these


class TestReport(Record, frozen=True, kw_only=True):
    __test__ = False  # not for pytest to collect

    format_version: int = FORMAT_VERSION
    scenarios: list[ScenarioResult]

    @property
    def passed(self) -> bool:
        return all(scenario.passed for scenario in self.scenarios)
