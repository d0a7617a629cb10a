"""PodTopologySpread: hard constraints filter, soft ones score, and a pod with neither gets the defaults."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayplan.cluster.buckets import SelectorIndex
from bayplan.cluster.index import Query
from bayplan.cluster.nodes import Column, Ints, Mask, dense
from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.kube.affinity import SpreadConstraint
from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath
from bayplan.kube.node import HOSTNAME, ZONE
from bayplan.kube.scheduler_config import PluginArgs
from bayplan.kube.selectors import EVERYTHING, Selector, equal_to
from bayplan.kube.workloads import Service
from bayplan.scheduler.framework import MAX_SCORE, Check, Fixed, Limit, Scorer
from bayplan.scheduler.plugins import node_affinity, taint_toleration

_REASON = "node(s) didn't match pod topology spread constraints"
_SYSTEM_DEFAULTS = (SpreadConstraint(3, HOSTNAME, "ScheduleAnyway"), SpreadConstraint(5, ZONE, "ScheduleAnyway"))
_PLENTY = 2**40
_TABLE_SIZE = 512
_GLANCE = 12


class Rule(NamedTuple):
    constraint: SpreadConstraint
    query: Query
    domains: Column[str]
    field: FieldPath

    def counts(self, cluster: Cluster) -> Mapping[int, int]:
        """An empty selector matches the pod itself, yet counts no others."""
        return cluster.pods.counts(self.query) if self.query.selector.requirements else {}

    def counted_nodes(self, cluster: Cluster, cls: PodClass, labelled: Mask) -> Mask:
        mask = labelled
        if self.constraint.node_affinity_policy == "Honor":
            mask = mask & node_affinity.selected(cluster.nodes, cls.spec)
        if self.constraint.node_taints_policy == "Honor":
            mask = mask & taint_toleration.tolerated(cluster.nodes, cls.spec.tolerations)
        return mask


class RequiredSpread(Limit):
    reason = _REASON
    topological = reopens = True

    def __init__(self, cluster: Cluster, cls: PodClass, rule: Rule, labelled: Mask) -> None:
        self.rule, self.field, self.key = rule, rule.field, rule.query
        self.counted = rule.counted_nodes(cluster, cls, labelled)
        self._codes = rule.domains.codes
        self._counts = rule.domains.sum_by_value(rule.counts(cluster), self.counted)
        self.domains = cluster.nodes.cached(
            ("domains", rule.constraint.topology_key, self.counted.tobytes()),
            lambda: np.flatnonzero(np.bincount(self._codes[self.counted])),
        )
        self.too_few_domains = len(self.domains) < (rule.constraint.min_domains or 1)
        self._own = int(rule.query.matches(cls))
        self._grows = self._own and rule.query.selector.requirements
        self._open = self._counts <= self._most()
        self.ok = self._open.take(self._codes)

    def _most(self) -> int:
        """The most pods that a domain may hold before it takes this one."""
        counts = self._counts.take(self.domains)
        fewest = 0 if self.too_few_domains else counts.item(counts.argmin())
        return fewest + self.rule.constraint.max_skew - self._own

    def placed(self, row: int) -> bool:
        if not (self._grows and self.counted.item(row)):
            return False
        self._counts[self._codes.item(row)] += 1
        before, self._open = self._open, self._counts <= self._most()
        if before.tobytes() == self._open.tobytes():
            return False
        self.ok = self._open.take(self._codes)
        return True

    def slack(self) -> Ints:
        # A domain that is the emptiest always passes, so for each only the others' minimum matters.
        counts = self._counts[self.domains]
        others = np.full(len(self._counts), 0 if self.too_few_domains else counts.min())
        if not self.too_few_domains:
            others[self.domains[counts.argmin()]] = np.partition(counts, 1)[1] if len(counts) > 1 else _PLENTY
        slack: Ints = (others + self.rule.constraint.max_skew - self._own - self._counts)[self._codes]
        return slack

    def load(self, other: PodClass) -> int:
        return int(bool(self.rule.query.selector.requirements) and self.rule.query.matches(other))

    def emptiest(self) -> int:
        """The code of the domain that holds the others back."""
        return int(self.domains[self._counts[self.domains].argmin()])

    def explain(self, row: int) -> str:
        constraint, names = self.rule.constraint, self.rule.domains.values
        if self.too_few_domains:
            against = f"only {len(self.domains)} of minDomains {constraint.min_domains} exist"
        else:
            against = f"{names[self.emptiest()]} has {self._counts[self.emptiest()]}"
        has = self._counts[self._codes[row]]
        return f"spread over {constraint.topology_key} (maxSkew {constraint.max_skew}): {has} here and {against}"


class PreferredSpread(Scorer):
    def __init__(self, cluster: Cluster, cls: PodClass, rules: list[Rule], labelled: Mask) -> None:
        self._labelled = None if labelled is cluster.nodes.present or labelled.all() else labelled
        # The half makes truncation round.
        self._first, *self._others = (
            _Part(cluster, cls, rule, labelled, 0 if index else 0.5) for index, rule in enumerate(rules)
        )

    def scores(self, rows: Ints) -> Ints:
        return self.weighted(rows, 1)

    def weighted(self, rows: Ints, weight: int) -> Ints:
        if self._labelled is None:
            return self._weighted(rows, weight)
        scores = np.zeros(len(rows), np.int64)
        labelled = self._labelled.take(rows)
        if labelled.any():
            scores[labelled] = self._weighted(rows[labelled], weight)
        return scores

    def _weighted(self, rows: Ints, weight: int) -> Ints:
        crowding = self._first.crowding(rows)
        for part in self._others:
            crowding += part.crowding(rows)
        raw = crowding.astype(np.int64)
        most, least = raw.item(raw.argmax()), raw.item(raw.argmin())
        return _small_scale(most, least, weight)[raw] if most < _TABLE_SIZE else _scale(raw, most, least, weight)

    def placed(self, row: int) -> None:
        self._first.placed(row)
        for part in self._others:
            part.placed(row)


def _scale(raw: Ints, most: int, least: int, weight: int) -> Ints:
    return (most + least - raw) * MAX_SCORE // most * weight if most else raw + MAX_SCORE * weight


@lru_cache(maxsize=4096)
def _small_scale(most: int, least: int, weight: int) -> Ints:
    """Raw scores mostly span few values, and then a table beats arithmetic on every node."""
    return _scale(np.arange(most + 1), most, least, weight)


class _Part:
    """One soft constraint: the matching pods in a node's domain, weighted by how many domains are in play."""

    def __init__(self, cluster: Cluster, cls: PodClass, rule: Rule, labelled: Mask, extra: float) -> None:
        self._by_node = rule.constraint.topology_key == HOSTNAME
        self._codes = rule.domains.codes
        self._grows = bool(rule.query.selector.requirements) and rule.query.matches(cls)
        self._counted = rule.domains.present
        self._all_labelled = bool(self._counted.all())
        if self._by_node:
            counts = dense(rule.counts(cluster), len(cluster.nodes)) * self._counted
        else:
            self._counted = self._counted & rule.counted_nodes(cluster, cls, labelled)
            counts = rule.domains.sum_by_value(rule.counts(cluster), self._counted)
        self._counts = counts
        # A constraint adds maxSkew - 1 wherever there is its label.
        has_label = rule.domains.present if self._by_node else np.arange(len(counts)) > 0
        key = ("spread floor", rule.constraint.topology_key, rule.constraint.max_skew, extra)
        self._floor = cluster.nodes.cached(key, lambda: has_label * (rule.constraint.max_skew - 1.0) + extra)
        # The scores by node or domain are kept for as long as the same number of them is in play.
        self._in_play, self._factor, self._scores = 0, 0.0, self._floor

    def crowding(self, rows: Ints) -> NDArray[np.float64]:
        if self._by_node:
            cells, in_play = rows, len(rows)
        else:
            cells, in_play = self._codes[rows], len(self._counts) - self._all_labelled
            # Zones take turns, so the first few nodes usually show them all.
            if len(set(cells[:_GLANCE].tolist())) < in_play:
                in_play = int(np.count_nonzero(np.bincount(cells)))
        if in_play != self._in_play:
            self._in_play, self._factor = in_play, math.log(in_play + 2)
            self._scores = self._counts * self._factor + self._floor
        return self._scores[cells]

    def placed(self, row: int) -> None:
        if self._grows and self._counted.item(row):
            cell = row if self._by_node else self._codes.item(row)
            self._counts[cell] = count = self._counts.item(cell) + 1
            if self._in_play:
                self._scores[cell] = count * self._factor + self._floor.item(cell)


def checks(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Iterator[Check]:
    rules = _rules(cluster, cls, args, "DoNotSchedule")
    labelled = _with_every_label(cluster, rules)
    for rule in rules:
        yield _has_label(rule)
        yield RequiredSpread(cluster, cls, rule, labelled)


def scorer(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Scorer | None:
    rules = _rules(cluster, cls, args, "ScheduleAnyway")
    if not rules:
        return None
    # The system defaults also serve nodes with no zone; any other constraints give those no points.
    lenient = not cls.spec.topology_spread_constraints and args.defaulting_type == "System"
    return PreferredSpread(cluster, cls, rules, cluster.nodes.present if lenient else _with_every_label(cluster, rules))


def _has_label(rule: Rule) -> Check:
    explanation = f"no {rule.constraint.topology_key} label to spread by"
    return Fixed(f"{_REASON} (missing required label)", rule.domains.present, lambda _: explanation, rule.field)


def _rules(cluster: Cluster, cls: PodClass, args: PluginArgs, action: str) -> list[Rule]:
    def rule(constraint: SpreadConstraint, selector: Selector, field: FieldPath) -> Rule:
        query = Query(frozenset([cls.namespace]), selector, with_terminating=False)
        return Rule(constraint, query, cluster.nodes.label(constraint.topology_key), field)

    if own := cls.spec.topology_spread_constraints:
        return [
            rule(c, cls.narrowed(c.label_selector, c.match_label_keys), ("topologySpreadConstraints", index))
            for index, c in enumerate(own)
            if c.when_unsatisfiable == action
        ]
    defaults = _SYSTEM_DEFAULTS if args.defaulting_type == "System" else args.default_constraints
    wanted = [constraint for constraint in defaults if constraint.when_unsatisfiable == action]
    selector = _default_selector(cluster, cls) if wanted else EVERYTHING
    return [rule(constraint, selector, ()) for constraint in wanted] if selector.requirements else []


def _default_selector(cluster: Cluster, cls: PodClass) -> Selector:
    """Pods count as the same application when they share this one's controller and all of its Services."""
    selector = cls.siblings or EVERYTHING
    services = cluster.objects.derived("Service", _service_selectors).get(cls.namespace)
    if services:
        for service in services.matching(cls.labels):
            selector = selector.also(service)
    return selector


def _service_selectors(services: Iterable[Document]) -> dict[str, SelectorIndex[Selector]]:
    indexes: dict[str, SelectorIndex[Selector]] = {}
    for service in services:
        if labels := service.view(Service).spec.selector:
            indexes.setdefault(service.namespace, SelectorIndex()).add(equal_to(labels), equal_to(labels))
    return indexes


def _with_every_label(cluster: Cluster, rules: list[Rule]) -> Mask:
    mask = cluster.nodes.present
    for rule in rules:
        mask = mask & rule.domains.present
    return mask
