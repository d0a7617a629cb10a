"""DefaultPreemption: which pods to evict, and where, for a pod that fits nowhere."""

from collections.abc import Callable, Hashable
from functools import partial
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayplan.cluster.budgets import BUDGET, budget_selector, budget_status, budgets_of
from bayplan.cluster.nodes import Ints, Mask
from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.scheduler.cycle import Cycle
from bayplan.scheduler.framework import Limit, SharedLimit
from bayplan.scheduler.occupancy import Occupancy
from bayplan.scheduler.profile import PREEMPTION

_PRIORITY_OFFSET = 2**31  # makes every victim add to the sum, even one of negative priority


class Candidate(NamedTuple):
    row: int
    victims: list[Pod]


class _Trial(NamedTuple):
    """Nodes where eviction would work: their rows, the victims by slot, and their cost, lowest first."""

    rows: Ints
    victims: NDArray[np.bool_]
    costs: NDArray[np.float64]  # a column per criterion; every value is exact in a float

    def then(self, more: "_Trial") -> "_Trial":
        victims, costs = np.vstack((self.victims, more.victims)), np.vstack((self.costs, more.costs))
        return _Trial(np.append(self.rows, more.rows), victims, costs)

    def first(self, count: int) -> "_Trial":
        return _Trial(self.rows[:count], self.victims[:count], self.costs[:count])


class Preemptor:
    def __init__(self, cluster: Cluster, rng: Random) -> None:
        self._cluster, self._rng = cluster, rng
        self._occupancy = Occupancy(cluster)
        self._allowed: dict[Document, int] = {}
        self._budgets: dict[PodClass, list[Document]] = {}

    def forget_budgets(self) -> None:
        """Not between the pods of one burst: upstream reads a budget's status, which lags behind its evictions."""
        self._allowed.clear()

    def best(self, pod: Pod, cycle: Cycle, *, sample: bool = True) -> list[Callable[[], Candidate]]:
        """The candidates that tie for best. Each is listed only when asked for, since hundreds may tie."""
        spec = pod.cls.spec
        may_preempt = cycle.profile.preempts and spec.preemption_policy != "Never"
        if not may_preempt or pod.cls.priority <= self._cluster.lowest_priority:
            return []
        helpful = _worth_trying(cycle)
        if pod.target:
            helpful &= self._cluster.nodes.only([pod.target])
        order = self._cluster.nodes.order
        rows = order[helpful[order]]
        if not len(rows):
            return []
        args = cycle.profile.args(PREEMPTION)
        wanted = max(len(rows) * args.min_candidate_nodes_percentage // 100, args.min_candidate_nodes_absolute, 1)
        rows = np.roll(rows, -self._rng.randrange(len(rows)))
        trial = self._search(rows[cycle.eligible[rows]], cycle, wanted if sample else len(rows))
        best = np.arange(len(trial.rows))
        if not len(best):
            return []
        for cost in trial.costs.T:
            best = best[cost[best] == cost[best].min()]
        return [partial(self._candidate, trial, index) for index in best.tolist()]

    def _candidate(self, trial: _Trial, index: int) -> Candidate:
        row = int(trial.rows[index])
        pods = self._occupancy.pods(row)
        return Candidate(row, [pods[slot] for slot in np.flatnonzero(trial.victims[index]).tolist()])

    def _search(self, rows: Ints, cycle: Cycle, wanted: int) -> _Trial:
        """Go through the nodes until enough would do, and at least one of them breaks no budget."""
        width = self._occupancy.refresh(rows)
        slack = {limit: limit.slack() for limit in cycle.limits}
        found = _Trial(rows[:0], np.zeros((0, width), np.bool_), np.zeros((0, 5)))
        done = 0
        while done < len(rows):
            chunk = rows[done : 2 * done + wanted]
            done += len(chunk)
            found = found.then(self._try(chunk, width, cycle, slack))
            harmless = np.flatnonzero(found.costs[:, 0] == 0)
            if len(found.rows) >= wanted and len(harmless):
                return found.first(max(wanted, int(harmless[0]) + 1))
        return found

    def _try(self, rows: Ints, width: int, cycle: Cycle, slack: dict[Limit, Ints]) -> _Trial:
        """Evict every pod of lower priority, then let back in, most important first, each that leaves room."""
        classes, priority, started = self._occupancy.block(rows, width)
        lower = priority < cycle.cls.priority
        summed = [limit for limit in slack if not isinstance(limit, SharedLimit)]
        loads = np.stack([self._loads(limit)[classes] * lower for limit in summed])
        room = np.stack([slack[limit][rows] for limit in summed]) + loads.sum(axis=2)
        works = (room >= 0).all(axis=0) & lower.any(axis=1)
        shared = {limit: slack[limit] < 0 for limit in slack if isinstance(limit, SharedLimit)}
        if shared:
            self._ask(shared, works, rows, classes * ~lower)
        rows, classes, priority, started, lower = (a[works] for a in (rows, classes, priority, started, lower))
        protected = self._protected(classes, lower)
        victims = np.zeros_like(lower)
        room, loads, staying = room[:, works], loads[:, works], classes * ~lower
        for group in (protected, lower & ~protected):
            for slot in np.flatnonzero(group.any(axis=0)).tolist():
                left = room - loads[:, :, slot]
                stays = (left >= 0).all(axis=0) & group[:, slot]
                if shared:
                    staying[stays, slot] = classes[stays, slot]
                    self._ask(shared, stays, rows, staying)
                    staying[group[:, slot] & ~stays, slot] = 0
                np.copyto(room, left, where=stays)
                victims[:, slot] |= group[:, slot] ^ stays
        # Slots are in order of importance, so the first victim has the highest priority and is the oldest of those.
        first = np.arange(len(rows)), victims.argmax(axis=1)
        costs = np.column_stack(
            [
                (victims & protected).sum(axis=1),
                priority[first],
                ((priority + _PRIORITY_OFFSET) * victims).sum(axis=1),
                victims.sum(axis=1),
                -started[first],
            ]
        )
        real = victims.any(axis=1)
        return _Trial(rows[real], victims[real], costs[real])

    def _ask(self, shared: dict[SharedLimit, Mask], hopeful: Mask, rows: Ints, staying: Ints) -> None:
        """Clear `hopeful` wherever a shared limit fails beside the pods that stay, given by class number."""
        for limit, tight in shared.items():
            for line in np.flatnonzero(hopeful & tight[rows]).tolist():
                classes = [self._occupancy.classes[number - 1] for number in staying[line].tolist() if number]
                hopeful[line] = limit.holds_beside(int(rows[line]), classes)

    def _loads(self, limit: Limit) -> Ints:
        return self._occupancy.by_class(limit.key, limit.load)

    def _protected(self, classes: Ints, lower: Mask) -> Mask:
        """The pods whose eviction would break a budget, if all more important ones on their node went first."""
        protected = np.zeros_like(lower)
        if not self._cluster.objects.has(BUDGET):
            return protected
        covered = self._occupancy.by_class(BUDGET, lambda cls: len(self._budgets_of(cls)))[classes] * lower
        spent: dict[Hashable, int] = {}
        lines, slots = covered.nonzero()
        for line, slot, number in zip(lines.tolist(), slots.tolist(), classes[lines, slots].tolist(), strict=True):
            for budget in self._budgets_of(self._occupancy.classes[number - 1]):
                if budget not in self._allowed:
                    self._allowed[budget] = budget_status(self._cluster, budget).allowed
                spent[line, budget] = spent.get((line, budget), 0) + 1
                if spent[line, budget] > self._allowed[budget]:
                    protected[line, slot] = True
        return protected

    def _budgets_of(self, cls: PodClass) -> list[Document]:
        """Unlike eviction, preemption takes an empty selector to match no pod."""
        if cls not in self._budgets:
            found = budgets_of(self._cluster, cls) if cls.labels else []
            self._budgets[cls] = [budget for budget in found if budget_selector(budget).requirements]
        return self._budgets[cls]


def _worth_trying(cycle: Cycle) -> Mask:
    """The nodes whose failure upstream does not already know to be beyond preemption."""
    helpful = cycle.cluster.nodes.present & ~cycle.feasible
    for check, rejected in cycle.rejections():
        helpful &= ~rejected | (check.curable() if isinstance(check, Limit) else False)
    return helpful
