"""What breaks when each node, zone or pool is lost or drained in turn."""

from typing import Literal

from bayplan.results.base import FORMAT_VERSION, Gap, Record
from bayplan.results.plan import RANK, Finding, Severity


class Loss(Record, frozen=True, kw_only=True):
    name: str  # the node, or the label's value
    nodes: int
    severity: Severity | None  # of the worst new finding
    down: list[str]  # workloads that are left with no ready pod
    interrupted: list[str]  # those that drop to zero and recover
    unplaced: dict[str, int]  # by workload: how many fewer of its pods run
    blocked: list[str]  # nodes that do not drain
    findings: list[Finding]  # the new ones


class Survival(Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    action: Literal["fail", "drain"]
    by: str  # `node`, `pool` or a label
    losses: list[Loss]  # every one that was tried, the worst first
    not_modelled: list[Gap] = []

    def fails(self, threshold: Severity = "error") -> bool:
        return any(loss.severity and RANK[loss.severity] >= RANK[threshold] for loss in self.losses)
