"""The scheduling cycle for a run of pods of one class: filter, sample, score, pick."""

from collections.abc import Iterator
from functools import cached_property
from random import Random

import numpy as np

from bayplan.cluster.nodes import Ints, Mask
from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.scheduler.framework import Check, Limit, Rows, Scorer, all_ok
from bayplan.scheduler.plugins import FILTERS, REPORT_EVERY_REASON, SCORERS, node_affinity
from bayplan.scheduler.profile import Profile

_STALE = -1
# Scoring a few nodes costs as much as scoring this many, so on small clusters scores are worked out some pods ahead.
_CHEAP_CELLS = 2048
_MOST_AHEAD = 8


class Cycle:
    def __init__(self, cluster: Cluster, cls: PodClass, profile: Profile, *, several: bool = False) -> None:
        """`several` says that more than a few pods will follow, which only bears on speed."""
        self.cluster, self.cls, self.profile = cluster, cls, profile
        self.by_plugin = {name: list(FILTERS[name](cluster, cls, profile.args(name))) for name in profile.filters}
        self.checks = [check for checks in self.by_plugin.values() for check in checks]
        self.limits = [check for check in self.checks if isinstance(check, Limit)]
        # The nodes that could take the pod if they were empty.
        self.eligible = all_ok((c for c in self.checks if not isinstance(c, Limit)), cluster.nodes.present)
        self.feasible = all_ok(self.limits, self.eligible)
        self.reusable = not any(check.volatile for check in self.checks)
        self._two_laps = cluster.nodes.cached("two laps", lambda: np.tile(cluster.nodes.order, 2))
        self._sample_size = profile.sample_size(len(cluster.nodes.rows))
        self._reach = self._sample_size * 3 // 2
        self._several = several
        self._ranking: _Ranking | None = None

    @cached_property
    def scorers(self) -> dict[str, Scorer]:
        made = ((n, SCORERS[n][0](self.cluster, self.cls, self.profile.args(n))) for n in self.profile.weights)
        return {name: scorer for name, scorer in made if scorer is not None}

    def sample(self, start: int) -> tuple[Ints, int]:
        """The feasible nodes that get scored when the search begins at this turn, and where the next one begins."""
        size, nodes = self._sample_size, len(self._two_laps) // 2
        start %= nodes or 1
        # Look only about as far as was needed last time.
        for reach in (min(self._reach, nodes), nodes):
            visited = self._two_laps[start : start + reach]
            found = self.feasible[visited].nonzero()[0]
            if len(found) > size:
                passed = found.item(size)
                self._reach = max(self._reach, passed + passed // 8)
                return visited[found[:size]], start + passed
            if reach == nodes:
                break
        return visited[found], start

    def pick(self, rows: Ints, rng: Random) -> int:
        """The best of these nodes; chance decides a tie."""
        if len(rows) == 1:
            return int(rows[0])
        if self._ranking is None:
            self._ranking = _Ranking(self, self._several)
        totals = self._ranking.totals(rows)
        best = (totals == totals.item(totals.argmax())).nonzero()[0]
        return rows.item(best.item(int(rng.random() * len(best))))

    def choose_many(self, pods: int, start: int, rng: Random) -> tuple[list[tuple[int, str]], int]:
        """A row and a missed preference for each pod until one fits nowhere, and where the next search begins.

        The caller binds them afterwards. From then on this cycle can still say why a pod fits nowhere, but not score.
        """
        choices: list[tuple[int, str]] = []
        if self.feasible.any():
            self._ranking = _Ranking(self, several=True, bound_later=True)
        while len(choices) < pods:
            rows, start = self.sample(start)
            if not len(rows):
                break
            row = self.pick(rows, rng)
            choices.append((row, self.missed_preference(rows, row) if self._preference else ""))
            self.placed(row)
        return choices, start

    def placed(self, row: int) -> None:
        """Follow a pod of this class that was just bound."""
        reopened = False
        for limit in self.limits:
            if not limit.placed(row):
                continue
            if limit.reopens:
                reopened = True
            else:
                self.feasible = self.feasible & limit.ok
        if reopened:
            self.feasible = all_ok(self.limits, self.eligible)
        if self._ranking is not None:
            self._ranking.placed(row)

    def missed_preference(self, rows: Ints, chosen: int) -> str:
        """Why the pod is not on a node that it prefers: `no-room`, `not-sampled` or `outscored`. Empty if it is."""
        if self._preference is None:
            return ""
        weights, highest = self._preference
        if weights.item(chosen) == highest:
            return ""
        better = weights > weights[chosen]
        if better.take(rows).any():
            return "outscored"
        return "not-sampled" if (better & self.feasible).any() else "no-room"

    def rejections(self) -> Iterator[tuple[Check, Mask]]:
        """The nodes that upstream would count against each check: only the first plugin to refuse a node speaks."""
        left = self.cluster.nodes.present
        for name, checks in self.by_plugin.items():
            reached = left
            for check in checks:
                yield check, (reached if name in REPORT_EVERY_REASON else left) & ~check.ok
                left = left & check.ok

    @cached_property
    def _preference(self) -> tuple[Ints, int] | None:
        preferred = self.cls.spec.affinity.node_affinity.preferred
        if not preferred:
            return None
        weights = node_affinity.preference(self.cluster.nodes, preferred)
        return weights, int(weights.max())


class _Ranking:
    """Total scores, less what is the same on every node."""

    def __init__(self, cycle: Cycle, several: bool, *, bound_later: bool = False) -> None:
        self._several = several
        weighted = [(s, cycle.profile.weights[name]) for name, s in cycle.scorers.items() if not s.uniform]
        self._per_node = [(scorer, weight) for scorer, weight in weighted if scorer.per_node]
        self._relative = [(scorer, weight) for scorer, weight in weighted if not scorer.per_node]
        size = len(cycle.cluster.nodes)
        self._depth = min(max(_CHEAP_CELLS // size, 1), _MOST_AHEAD) if several else 1
        self._ahead = np.full((self._depth, size), _STALE, np.int64)  # by the pods that have landed since
        self._kept: Ints = self._ahead[0]
        self._landed: dict[int, int] = {}
        # By row, the pods that landed before the last refresh and that the cluster does not know of yet.
        self._unbound = np.zeros(size, np.int64) if bound_later else None
        if self._depth > 1:
            self._refresh(np.arange(size))
        elif several:
            self._kept[:] = self._per_node_total(slice(None), 0)

    def totals(self, rows: Ints) -> Ints:
        totals: Ints = self._kept[rows]
        if totals.item(totals.argmin()) == _STALE:
            # The sample moves on, so the rows that were used can wait a whole lap and be scored together.
            self._refresh(np.array(list(self._landed)) if self._several else rows)
            totals = self._kept[rows]
        for scorer, weight in self._relative:
            totals += scorer.weighted(rows, weight)
        return totals

    def placed(self, row: int) -> None:
        landed = self._landed[row] = self._landed.get(row, 0) + 1
        self._kept[row] = self._ahead.item(landed, row) if landed < self._depth else _STALE
        for scorer, _ in self._relative:
            scorer.placed(row)

    def _refresh(self, rows: Ints) -> None:
        unbound: Ints | int = 0
        if self._unbound is not None and self._landed:  # then these are the rows
            self._unbound[rows] += np.fromiter(self._landed.values(), np.int64, len(rows))
            unbound = self._unbound[rows]
        if self._depth == 1:
            self._kept[rows] = self._per_node_total(rows, unbound)
        else:
            pods = np.arange(self._depth).repeat(len(rows))
            every = np.concatenate([rows] * self._depth)
            more = (pods.reshape(self._depth, -1) + unbound).ravel()
            self._ahead[pods, every] = self._per_node_total(every, more)
        self._landed = {}

    def _per_node_total(self, rows: Rows, pods: Ints | int) -> Ints | int:
        total: Ints | int = 0
        for scorer, weight in self._per_node:
            scores = scorer.scores_after(rows, pods)
            total += scores if weight == 1 else scores * weight
        return total
