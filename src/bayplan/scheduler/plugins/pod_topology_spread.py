"""PodTopologySpread: hard constraints filter, soft ones score, and a pod with neither gets the defaults."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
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
from bayplan.scheduler.kernel.rules import DomainLimit, Kind, Score, ScoreTerm, Tally
from bayplan.scheduler.plugins import node_affinity, taint_toleration

_REASON = "node(s) didn't match pod topology spread constraints"
_SYSTEM_DEFAULTS = (SpreadConstraint(3, HOSTNAME, "ScheduleAnyway"), SpreadConstraint(5, ZONE, "ScheduleAnyway"))
_FIELD = "topologySpreadConstraints"
_PLENTY = 2**40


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
            selected = node_affinity.selected(cluster.nodes, cls.spec)
            mask = mask if selected is cluster.nodes.present else mask & selected
        if self.constraint.node_taints_policy == "Honor":
            mask = mask & taint_toleration.tolerated(cluster.nodes, cls.spec.tolerations)
        return mask


class RequiredSpread(Limit):
    reason = _REASON
    topological = True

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
        self._allowance = rule.constraint.max_skew - self._own
        self.ok = self._passing()

    def _passing(self) -> Mask:
        fewest = 0 if self.too_few_domains else self._counts.take(self.domains).min()
        return (self._counts <= fewest + self._allowance).take(self._codes)

    def placed(self, row: int) -> bool:
        if not (self._grows and self.counted.item(row)):
            return False
        self._counts[self._codes.item(row)] += 1
        self.ok = self._passing()
        return True

    def for_kernel(self) -> DomainLimit | None:
        if not self._grows:
            return None
        tally = Tally(self._codes, self._counts, self.counted)
        return DomainLimit(tally, self._allowance, self.domains, 0 if self.too_few_domains else len(self.domains))

    def slack(self) -> Ints:
        # A domain that is the emptiest always passes, so for each only the others' minimum matters.
        counts = self._counts[self.domains]
        others = np.full(len(self._counts), 0 if self.too_few_domains else counts.min())
        if not self.too_few_domains:
            others[self.domains[counts.argmin()]] = np.partition(counts, 1)[1] if len(counts) > 1 else _PLENTY
        slack: Ints = (others + self._allowance - self._counts)[self._codes]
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
        self._labelled, self._everywhere = labelled, labelled is cluster.nodes.present
        self._parts = [_Part(cluster, cls, rule, labelled) for rule in rules]

    def scores(self, rows: Ints) -> Ints:
        scores = np.zeros(len(rows), np.int64)
        labelled = self._labelled[rows]
        scored = rows[labelled]
        if len(scored):
            # The half makes truncation round.
            crowding = [part.crowding(scored, 0 if index else 0.5) for index, part in enumerate(self._parts)]
            raw = reduce(np.add, crowding).astype(np.int64)
            most, least = raw.item(raw.argmax()), raw.item(raw.argmin())
            scores[labelled] = (most + least - raw) * MAX_SCORE // most if most else MAX_SCORE
        return scores

    def placed(self, row: int) -> None:
        for part in self._parts:
            part.placed(row)

    def for_kernel(self) -> Score:
        terms = [part.for_kernel() for part in self._parts]
        return Score(Kind.POD_TOPOLOGY_SPREAD, terms=terms, scored=None if self._everywhere else self._labelled)


class _Part:
    """One soft constraint: the matching pods in a node's domain, weighted by how many domains are in play."""

    def __init__(self, cluster: Cluster, cls: PodClass, rule: Rule, labelled: Mask) -> None:
        nodes = cluster.nodes
        self._labelled = self._counted = rule.domains.present
        self._everywhere = rule.domains.everywhere
        self._by_node = rule.constraint.topology_key == HOSTNAME
        if self._by_node:  # each node is a domain, even if two share the label
            self._domain = nodes.cached("rows", lambda: np.arange(len(nodes)))
            self._counts = dense(rule.counts(cluster), len(nodes))
        else:
            self._domain = rule.domains.codes
            counted = rule.counted_nodes(cluster, cls, labelled)
            self._counted = counted if self._everywhere else counted & self._labelled
            self._counts = rule.domains.sum_by_value(rule.counts(cluster), self._counted)
        self._grows = bool(rule.query.selector.requirements) and rule.query.matches(cls)
        self._lowest = rule.constraint.max_skew - 1

    def crowding(self, rows: Ints, extra: float) -> NDArray[np.float64]:
        domains = self._domain[rows]
        in_play = np.count_nonzero(np.bincount(domains))
        crowding = self._counts[domains] * math.log(in_play + 2) + (self._lowest + extra)
        return np.where(self._labelled[rows], crowding, extra)

    def placed(self, row: int) -> None:
        if self._grows and self._counted.item(row):
            self._counts[self._domain.item(row)] += 1

    def for_kernel(self) -> ScoreTerm:
        tally = Tally(self._domain, self._counts, self._counted if self._grows else None)
        size, labelled = len(self._counts), None if self._everywhere else self._labelled
        if self._by_node:
            return ScoreTerm(tally, self._lowest, labelled, size)
        domains = size - 1 if self._everywhere else size  # the nodes without the label are one too
        return ScoreTerm(tally, self._lowest, labelled, domains, np.zeros(size, np.int64))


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
    def query(selector: Selector) -> Query:
        return Query(frozenset([cls.namespace]), selector, with_terminating=False)

    label = cluster.nodes.label
    if own := cls.spec.topology_spread_constraints:
        return [
            Rule(c, query(cls.narrowed(c.label_selector, c.match_label_keys)), label(c.topology_key), (_FIELD, index))
            for index, c in enumerate(own)
            if c.when_unsatisfiable == action
        ]
    defaults = _SYSTEM_DEFAULTS if args.defaulting_type == "System" else args.default_constraints
    wanted = [constraint for constraint in defaults if constraint.when_unsatisfiable == action]
    if not wanted or not (selector := _default_selector(cluster, cls)).requirements:
        return []
    siblings = query(selector)
    return [Rule(constraint, siblings, label(constraint.topology_key), ()) for constraint in wanted]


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
