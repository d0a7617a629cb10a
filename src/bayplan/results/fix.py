"""Cures: for each finding, what was tried and what worked, and the edits that carry out those that were chosen."""

from typing import Any, Literal

from bayplan.results.base import FORMAT_VERSION, Gap, Record
from bayplan.results.plan import RANK, Finding, Severity


class Snippet(Record, frozen=True, kw_only=True):
    """Something to run or paste, beyond the edits."""

    title: str
    text: str


class Option(Record, frozen=True, kw_only=True):
    name: str  # for --pick
    summary: str
    trade_off: str = ""
    offer: Literal["default", "on-request", "advice"] = "default"
    simulated: bool = True  # false for advice that can only be told
    failure: str | None = None  # why it is no cure
    side_effects: list[Finding] = []  # the findings that it brings
    snippets: list[Snippet] = []


class Fix(Record, frozen=True, kw_only=True):
    finding: Finding
    step: int  # in which it arises; 0 is the cluster as it stands
    cure: Option | None = None
    also_cures: list[Finding] = []
    runners_up: list[Option] = []  # they work too; the least loss first
    advice: list[Option] = []  # what would help that is no edit
    rejected: list[Option] = []
    untried: list[str] = []  # the names of the cures for which the search had no trials left


class Manager(Record, frozen=True, kw_only=True):
    """What owns an object, and so where an edit must go to last."""

    object: str
    name: str
    advice: str


class FileEdit(Record, frozen=True, kw_only=True):
    path: str
    diff: str
    caveat: str = ""


class ObjectPatch(Record, frozen=True, kw_only=True):
    object: str
    type: Literal["strategic", "merge", "create"]
    patch: dict[str, Any]
    yaml: str
    command: str  # empty for a kind that no API server holds
    reason: str  # why no file was edited


class Fixes(Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    fixes: list[Fix]
    files: list[FileEdit] = []
    patches: list[ObjectPatch] = []
    managers: list[Manager] = []
    written: bool = False
    remaining: list[Finding] = []  # what a plan would hold against the change once every cure is applied
    left_alone: int = 0  # errors and warnings that were there before the change
    not_modelled: list[Gap] = []
    seed: int = 0
    runs: int = 1

    def fails(self, threshold: Severity = "error") -> bool:
        """Whether a finding that is at least this severe is left."""
        return any(RANK[finding.severity] >= RANK[threshold] for finding in self.remaining)
