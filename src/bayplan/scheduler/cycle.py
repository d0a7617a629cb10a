"""The scheduling cycle for a run of pods of one class: filter, sample, score, pick."""

from collections.abc import Iterator
from random import Random

import numpy as np

from bayplan.cluster.nodes import Ints, Mask
from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.scheduler.framework import Check, Limit, Scorer, all_ok
from bayplan.scheduler.plugins import REPORT_EVERY_REASON, node_affinity
from bayplan.scheduler.profile import Profile

# Why a pod is not on a node that it prefers.
NO_ROOM, NOT_SAMPLED, OUTSCORED = "no-room", "not-sampled", "outscored"


class Cycle:
    def __init__(self, cluster: Cluster, cls: PodClass, profile: Profile) -> None:
        self.cluster, self.cls, self.profile = cluster, cls, profile
        self.by_plugin = {name: list(plugin(cluster, cls, args)) for name, plugin, args in profile.filter_plugins}
        self.checks = [check for checks in self.by_plugin.values() for check in checks]
        self.limits = [check for check in self.checks if isinstance(check, Limit)]
        # The nodes that could take the pod if they were empty.
        self.eligible = all_ok((c for c in self.checks if not isinstance(c, Limit)), cluster.nodes.present)
        self.feasible = all_ok(self.limits, self.eligible)
        self.reusable = not any(check.volatile for check in self.checks)
        self.sample_size = profile.sample_size(len(cluster.nodes.rows))
        self._scorers: dict[str, Scorer] | None = None

    @property
    def scorers(self) -> dict[str, Scorer]:
        if self._scorers is None:
            made = [(name, plugin(self.cluster, self.cls, args)) for name, plugin, args in self.profile.score_plugins]
            self._scorers = {name: scorer for name, scorer in made if scorer is not None}
        return self._scorers

    def deciding_scorers(self) -> list[tuple[Scorer, int]]:
        """With their weights. A score that is the same on every node decides nothing."""
        return [(scorer, self.profile.weights[name]) for name, scorer in self.scorers.items() if not scorer.uniform]

    @property
    def preference(self) -> Ints | None:
        """How much the pod prefers each node."""
        preferred = self.cls.spec.affinity.node_affinity.preferred
        return node_affinity.preference(self.cluster.nodes, preferred) if preferred else None

    def sample(self, start: int) -> tuple[Ints, int]:
        """The feasible nodes that get scored when the search begins at this turn, and where the next one begins."""
        size, nodes = self.sample_size, len(self.cluster.nodes.rows)
        start %= nodes or 1
        visited = self.cluster.nodes.two_laps[start : start + nodes]
        found = self.feasible.take(visited).nonzero()[0]
        return visited[found[:size]], start + (found.item(size) if len(found) > size else 0)

    def pick(self, rows: Ints, rng: Random) -> int:
        """The best of these nodes; chance decides a tie."""
        if len(rows) == 1:
            return int(rows[0])
        totals = np.zeros(len(rows), np.int64)
        for scorer, weight in self.deciding_scorers():
            totals += scorer.scores(rows) * weight
        best = (totals == totals.item(totals.argmax())).nonzero()[0]
        return rows.item(best.item(int(rng.random() * len(best))))

    def placed(self, row: int) -> None:
        """Follow a pod of this class that was just bound."""
        changed = [limit.placed(row) for limit in self.limits]  # every limit must hear of it
        if any(changed):
            self.feasible = all_ok(self.limits, self.eligible)
        if self._scorers is not None:  # otherwise they will read the cluster as it is by then
            for scorer in self._scorers.values():
                scorer.placed(row)

    def missed_preference(self, rows: Ints, chosen: int) -> str:
        """Why the pod is not on a node that it prefers. Empty if it is."""
        weights = self.preference
        if weights is None or weights.item(chosen) == weights.max():
            return ""
        better = weights > weights[chosen]
        if better.take(rows).any():
            return OUTSCORED
        return NOT_SAMPLED if (better & self.feasible).any() else NO_ROOM

    def rejections(self) -> Iterator[tuple[Check, Mask]]:
        """The nodes that upstream would count against each check: only the first plugin to refuse a node speaks."""
        left = self.cluster.nodes.present
        for name, checks in self.by_plugin.items():
            reached = left
            for check in checks:
                yield check, (reached if name in REPORT_EVERY_REASON else left) & ~check.ok
                left = left & check.ok
