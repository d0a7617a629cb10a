"""Why each pod of the picture is stuck, or is where it is.

These are `why`'s answers without its list of every node, so that thousands of them stay cheap and small.
"""

from collections import Counter
from collections.abc import Callable
from functools import cached_property

import numpy as np

from bayplan.cluster.nodes import Ints, Mask
from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.findings.rules import NO_START
from bayplan.kube.pod import MIRROR
from bayplan.planning.summary import PoolOf
from bayplan.planning.verdicts import choice_summary, foreign_summary, pending_summary, turned_down
from bayplan.results.picture import Candidate, Ranking, Reason, Refusal
from bayplan.results.plan import State
from bayplan.results.words import count, listed
from bayplan.scheduler.cycle import Cycle
from bayplan.scheduler.diagnosis import considered, upstream_message, weighted_scores
from bayplan.scheduler.plugins.node_affinity import preference
from bayplan.scheduler.scheduler import profile_for
from bayplan.simulation.what_if import WhatIf

# So many placed pods of a state are explained. The rest are left to `why`, since no pod can speak for another.
MOST_EXPLAINED = 5000
_UNEXPLAINED = Reason(summary="")
_MOST_REFUSALS = 12


class Reasons:
    """All of a picture's reasons. It hears the scheduler's choices as they are made."""

    def __init__(self, pool_of: PoolOf) -> None:
        self.pool_of = pool_of
        self.numbers: dict[Reason, int] = {}
        self.placed: dict[int, int] = {}  # by pod id; it holds for as long as the pod lives
        self._explained: Counter[Cluster] = Counter()

    def number(self, reason: Reason) -> int:
        return self.numbers.setdefault(reason, len(self.numbers))

    def rationed(self, cluster: Cluster, explain: Callable[[], Reason]) -> int:
        self._explained[cluster] += 1
        return self.number(explain() if self._explained[cluster] <= MOST_EXPLAINED else _UNEXPLAINED)

    def observe(self, pod: Pod, cycle: Cycle, scored: Ints, chosen: int) -> None:
        def explain() -> Reason:
            return _placement(choice_summary(pod, cycle, scored, chosen), cycle, scored, chosen, self.pool_of)

        fixed = _fixed_place(pod)
        self.placed[pod.id] = self.number(fixed) if fixed else self.rationed(cycle.cluster, explain)


class StateReasons:
    """The number of each pod's reason in one settled state."""

    def __init__(self, reasons: Reasons, cluster: Cluster, state: State) -> None:
        self._reasons, self._cluster, self._state = reasons, cluster, state
        self._pending: dict[tuple[PodClass, str], int] = {}
        self._cycle: Cycle | None = None

    def of(self, pod: Pod) -> int:
        if not pod.node:
            key = (pod.cls, pod.target)
            if key not in self._pending:
                self._pending[key] = self._reasons.number(self._still_pending(pod))
            return self._pending[key]
        if pod.cannot_start and (pod.cls.owner, pod.cannot_start) in self._no_start:
            return self._no_start[pod.cls.owner, pod.cannot_start]
        placed = self._reasons.placed
        if pod.id not in placed:
            placed[pod.id] = self._placed_earlier(pod)
        return placed[pod.id]

    def not_created(self, ref: str) -> int:
        reason = self._cluster.not_created[ref].reason
        return self._reasons.number(Reason(summary=f"It is refused at admission: {reason}."))

    @cached_property
    def _no_start(self) -> dict[tuple[str, str], int]:
        """By workload and cause. The scheduler was content with these pods, so the cause is a finding's to tell."""
        return {
            (finding.object, NO_START[finding.code]): self._reasons.number(
                Reason(summary=f"It is bound, but cannot start. {'; '.join([finding.message, *finding.details])}.")
            )
            for finding in self._state.findings
            if finding.code in NO_START
        }

    @cached_property
    def _what_if(self) -> WhatIf:
        return WhatIf(self._cluster)

    def _still_pending(self, pod: Pod) -> Reason:
        cluster = self._cluster
        profile = profile_for(cluster, pod.cls)
        if profile is None:
            return Reason(summary=foreign_summary(cluster, pod))
        if self._cycle is None or self._cycle.cls is not pod.cls:  # a DaemonSet's pods come one after another
            self._cycle = Cycle(cluster, pod.cls, profile)
        cycle = self._cycle
        within = considered(cycle, pod.target)
        return Reason(
            summary=pending_summary(cluster, pod, int((cycle.feasible & within).sum())),
            message=upstream_message(cycle, pod.target),
            refusals=_refusals(cycle, within if pod.target else cluster.nodes.present, self._reasons.pool_of),
        )

    def _placed_earlier(self, pod: Pod) -> int:
        """The real decision is past, so lift the pod off its node and judge it afresh."""
        number, profile = self._reasons.number, profile_for(self._cluster, pod.cls)
        if fixed := _fixed_place(pod):
            return number(fixed)
        if profile is None:
            return number(Reason(summary=f"The scheduler {pod.cls.spec.scheduler_name} placed it."))
        if pod.row < 0:
            return number(Reason(summary="It is on a node that the input lacks."))

        if pod.seen is None:
            return number(Reason(summary="Its platform placed it, so the scheduler had no say."))

        def explain() -> Reason:
            with self._what_if.lifted(pod) as cycle:
                return _placed_anew(pod, cycle, self._reasons.pool_of)

        return self._reasons.rationed(self._cluster, explain)


def _fixed_place(pod: Pod) -> Reason | None:
    if pod.cls.daemon:
        return Reason(summary="A DaemonSet runs one pod on each node that suits it, and this is that node's.")
    if MIRROR in pod.annotations:
        return Reason(summary="It is a static pod: the node's kubelet runs it, and the scheduler has no say.")
    if pod.cls.spec.node_name:
        return Reason(summary="Its spec names this node, so the scheduler has no say.")
    return None


def _placed_anew(pod: Pod, cycle: Cycle, pool_of: PoolOf) -> Reason:
    rows = np.flatnonzero(cycle.feasible & considered(cycle))
    others = "that one among them" if cycle.feasible[pod.row] else "but not on that one"
    fits = f"{count(len(rows), 'node')}, {others}" if len(rows) else "no node"
    summary = f"The input has it on {pod.node}, as was decided earlier. Placed anew, it would fit on {fits}."
    return _placement(summary, cycle, rows, pod.row, pool_of)


def _placement(summary: str, cycle: Cycle, scored: Ints, own: int, pool_of: PoolOf) -> Reason:
    refusals = _refusals(cycle, cycle.cluster.nodes.present, pool_of)
    return Reason(summary=summary, refusals=refusals, ranking=_ranking(cycle, scored, own))


def _refusals(cycle: Cycle, within: Mask, pool_of: PoolOf) -> tuple[Refusal, ...]:
    groups, refusals = turned_down(cycle, within, pool_of), []
    for pool, rows, checks in groups[:_MOST_REFUSALS]:
        few = len(rows) <= 2
        nodes = listed(cycle.cluster.nodes[row].name for row in rows.tolist()) if few else count(len(rows), "node")
        details = tuple(dict.fromkeys(check.summary(rows) for check in checks))
        refusals.append(Refusal(nodes=f"{pool}: {nodes}", details=details))
    if rest := groups[_MOST_REFUSALS:]:
        details = tuple(dict.fromkeys(check.reason for group in rest for check in group.checks))
        refusals.append(Refusal(nodes=count(sum(len(group.rows) for group in rest), "more node"), details=details))
    return tuple(refusals)


def _ranking(cycle: Cycle, scored: Ints, own: int) -> Ranking | None:
    """The pod's node beside the best of the others, and the best that it would rather have had."""
    # With one node the scheduler scores nothing, and scorers that were made early would miss the bindings to come.
    columns = weighted_scores(cycle, scored) if len(scored) > 1 else {}
    if not columns:
        return None
    nodes, table = cycle.cluster.nodes, np.array(list(columns.values()))
    totals, is_own = table.sum(axis=0), scored == own
    weights = preference(nodes, cycle.cls.spec.affinity.node_affinity.preferred)
    roles = dict.fromkeys(np.flatnonzero(is_own).tolist(), "its node")
    roles[int(np.where(is_own, -1, totals).argmax())] = "best other"
    if (rather := weights.take(scored) > weights[own]).any():
        roles[int(np.where(rather, totals, -1).argmax())] = "preferred"
    candidates = (
        Candidate(node=nodes[scored.item(index)].name, role=role, scores=tuple(table[:, index].tolist()))
        for index, role in roles.items()
    )
    return Ranking(plugins=tuple(columns), candidates=tuple(candidates), ties=int((totals == totals.max()).sum()))
