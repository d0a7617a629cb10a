"""What the finding codes mean."""

from bayplan.results.base import FORMAT_VERSION, Record


class Explanation(Record, frozen=True, kw_only=True):
    code: str
    summary: str
    text: str  # paragraphs, apart by blank lines


class Explanations(Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    findings: list[Explanation]
