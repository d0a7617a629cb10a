"""A plan: the cluster before a change and after each of its steps."""

from functools import cached_property
from typing import Literal

import msgspec

from bayplan.results.base import FORMAT_VERSION, Gap, Record
from bayplan.results.cost import Cost, CostChange
from bayplan.results.disruption import Disruption

Severity = Literal["error", "warning", "note"]
RANK: dict[str, int] = {"note": 0, "warning": 1, "error": 2}


class Location(Record, frozen=True, kw_only=True, dict=True):
    file: str  # within the PATH argument that it came from
    line: int | None = None

    @classmethod
    def of(cls, file: str, line: int | None, path: str) -> "Location":
        location = cls(file=file, line=line)
        vars(location)["path"] = path
        return location

    @cached_property
    def path(self) -> str:
        """The file as the user named it. It is no field, so that a plan is the same wherever its inputs lie."""
        return self.file

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Finding(Record, frozen=True, kw_only=True):
    code: str
    severity: Severity
    object: str
    message: str
    new: bool = False
    pods: int = 0  # how many it affects
    details: list[str] = []
    help: str = ""
    source: Location | None = None
    seen_in_runs: int | None = None  # set when only some runs had it
    waived: str | None = None  # the reason that a Waiver gives for accepting it

    @property
    def key(self) -> tuple[str, str]:
        """What makes it the same finding in another state or run."""
        return self.code, self.object


class WorkloadState(Record, frozen=True, kw_only=True):
    ref: str
    desired: int
    running: int
    pending: int
    without_ip: int = msgspec.field(default=0, name="withoutIP")
    not_started: int = 0  # bound, and waiting for a volume, a Secret or a ConfigMap
    not_created: int = 0
    rollout: Literal["complete", "stalled"] = "complete"
    nodes: dict[str, int] = {}
    ready: int = 0
    outdated: int = 0  # pods of an older template
    # During the step that led here:
    created: int = 0
    deleted: int = 0
    lowest_available: int = 0


class MachineGroup(Record, frozen=True, kw_only=True):
    group: str
    create: int = 0
    replace: int = 0
    delete: int = 0
    blocked: bool = False
    causes: list[str] = []


class ObjectChange(Record, frozen=True, kw_only=True):
    object: str
    action: Literal["create", "update", "delete"]
    effect: Literal["simulated", "none", "unknown"]  # on placement


class Usage(Record, frozen=True, kw_only=True):
    """In millicores, bytes or pods."""

    requested: int
    allocatable: int


class Pool(Record, frozen=True, kw_only=True):
    name: str
    nodes: int
    cordoned: int = 0
    down: int = 0
    added: int = 0  # during the step
    removed: int = 0
    cpu: Usage
    memory: Usage
    pods: Usage


class Variation(Record, frozen=True, kw_only=True):
    """A count that depends on how ties fall."""

    object: str
    what: str
    least: int
    most: int


class State(Record, frozen=True, kw_only=True):
    change: str = ""  # what the step did, in words
    workloads: list[WorkloadState]
    changes: list[ObjectChange] = []
    cost: Cost | None = None  # None when no node has a price
    cost_change: CostChange | None = None  # None when the nodes stay the same
    drained: dict[str, bool] = {}
    machines: list[MachineGroup] = []
    disruptions: list[Disruption] = []
    findings: list[Finding]
    pools: list[Pool] = []
    varies: list[Variation] = []


class UnusedWaiver(Record, frozen=True, kw_only=True):
    name: str
    code: str
    object: str
    source: Location | None = None

    def __str__(self) -> str:
        place = f"{self.source}: " if self.source else ""
        return f"{place}Waiver {self.name} is unused: there is no {self.code} finding on {self.object}"


class Plan(Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    start: State
    steps: list[State]
    not_modelled: list[Gap]
    node_pools: dict[str, str] = {}  # every node's pool
    seed: int = 0
    runs: int = 1
    unused_waivers: list[UnusedWaiver] = []

    def at_issue(self) -> list[Finding]:
        """The findings that the change brings, or with no change the cluster's, but for those that are waived."""
        findings = [f for state in self.steps for f in state.findings if f.new] if self.steps else self.start.findings
        return [finding for finding in findings if not finding.waived]

    def waived(self) -> list[Finding]:
        """The waived findings of every step, or with no change the cluster's. One that lasts is listed once."""
        first, *later = self.steps or [self.start]
        findings = [finding for finding in first.findings if finding.waived]
        for state in later:
            known = {finding.key for finding in findings}
            findings += [f for f in state.findings if f.waived and (f.new or f.key not in known)]
        return findings

    def fails(self, threshold: Severity = "error") -> bool:
        """Whether a finding at issue is at least this severe."""
        return any(RANK[finding.severity] >= RANK[threshold] for finding in self.at_issue())
