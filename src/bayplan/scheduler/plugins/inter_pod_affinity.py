"""InterPodAffinity: the pod's terms about other pods, and theirs about it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce

import numpy as np

from bayplan.cluster.index import Query
from bayplan.cluster.nodes import Ints
from bayplan.cluster.pods import Pod, PodClass, Term
from bayplan.cluster.state import Cluster
from bayplan.kube.affinity import REQUIRED
from bayplan.kube.node import HOSTNAME
from bayplan.kube.scheduler_config import PluginArgs
from bayplan.kube.selectors import Selector
from bayplan.scheduler.framework import MAX_SCORE, Check, Limit, Scorer, name_owners, name_pods
from bayplan.scheduler.kernel.rules import DomainLimit, Kind, Score, ScoreTerm, Tally

_PLENTY = 2**40


class RequiredAffinity(Limit):
    """One term of required affinity. Only pods that match all of the pod's terms count, for any of them."""

    reason = "node(s) didn't match pod affinity rules"
    topological = True
    field = ("affinity", "podAffinity", REQUIRED)

    def __init__(self, cluster: Cluster, cls: PodClass, query: Query, key: str, found: int) -> None:
        self._query, self._topology_key, self.key = query, key, ("together", query)
        self._domains = cluster.nodes.label(key)
        self._counts = self._domains.sum_by_value(cluster.pods.counts(query))[self._domains.codes]
        # The first pod of a group that only wants its own kind may go anywhere.
        self._may_found = query.matches(cls)
        self.volatile = self._may_found and not found
        self.ok = self._domains.present & ((self._counts > 0) | self.volatile)
        self._found = found

    def slack(self) -> Ints:
        all_here = self._may_found & (self._counts == self._found)
        return np.where(self._domains.present, np.where(all_here, _PLENTY, self._counts - 1), -_PLENTY)

    def load(self, other: PodClass) -> int:
        return -self._query.matches(other)

    def curable(self) -> bool:
        return False

    def explain(self, row: int) -> str:
        if not self._domains.present[row]:
            return f"no {self._topology_key} label, which its pod affinity needs"
        return f"pod affinity needs a pod with {self._query.selector} {_place(self._topology_key)}"


class RequiredAntiAffinity(Limit):
    """One term of required anti-affinity: the pod's own, or one that other pods hold against it."""

    topological = True

    def __init__(
        self, cluster: Cluster, cls: PodClass, term: Term, counts: Mapping[int, int], index: int | None
    ) -> None:
        self._cluster, self.term = cluster, term
        self.own = index is not None
        self._clashes: Callable[[PodClass], bool]
        if index is None:
            self.reason = "node(s) didn't satisfy existing pods anti-affinity rules"
            self._clashes, self.key = lambda other: term in other.terms, ("carries", term)
        else:
            self.reason = "node(s) didn't match pod anti-affinity rules"
            self.field = ("affinity", "podAntiAffinity", REQUIRED, index)
            query = _query(cluster, term)
            self._clashes, self.key = query.matches, ("apart", query)
        self.repels_itself = self._clashes(cls)
        self._label = cluster.nodes.label(term.topology_key)
        self._codes = self._label.codes
        self._counts = self._label.sum_by_value(counts)
        self._counts[0] = 0
        self.ok = self._counts.take(self._codes) == 0

    def placed(self, row: int) -> bool:
        code = self._codes.item(row)
        if not (self.repels_itself and code):
            return False
        self._counts[code] += 1
        self.ok &= self._codes != code
        return True

    def for_kernel(self) -> DomainLimit | None:
        if not self.repels_itself:
            return None
        return DomainLimit(Tally(self._codes, self._counts, self._label.present), allowance=0)

    def slack(self) -> Ints:
        return np.where(self._codes > 0, -self._counts[self._codes], _PLENTY)

    def load(self, other: PodClass) -> int:
        return int(self._clashes(other))

    def explain(self, row: int) -> str:
        return self._describe(name_pods(self.holders([row])))

    def summary(self, rows: Ints) -> str:
        return self.explain(int(rows[0])) if len(rows) == 1 else self._describe(name_owners(self.holders(rows)))

    def holders(self, rows: Ints | list[int]) -> list[Pod]:
        sharing = np.flatnonzero(np.isin(self._codes, self._codes[rows]))
        return [pod for row in sharing.tolist() for pod in self._cluster.pods.on(row) if self._clashes(pod.cls)]

    def _describe(self, others: str) -> str:
        place = _place(self.term.topology_key)
        return f"anti-affinity with {others} {place}" if self.own else f"{others} {place} has anti-affinity to it"


class PreferredAffinity(Scorer):
    def __init__(self, cluster: Cluster, pulls: list[tuple[str, int, Mapping[int, int]]], own: list[tuple[str, int]]):
        self._raw = np.zeros(len(cluster.nodes), np.int64)
        self._own = [(cluster.nodes.label(key), weight) for key, weight in own]
        self.skipped = True
        for key, weight, counts in pulls:
            domains = cluster.nodes.label(key)
            totals = domains.sum_by_value(counts)
            totals[0] = 0
            self._raw += (totals * weight).take(domains.codes)
            self.skipped &= not totals.any()
        self.uniform = self.skipped and not own

    def scores(self, rows: Ints) -> Ints:
        raw = self._raw[rows]
        most, least = raw.item(raw.argmax()), raw.item(raw.argmin())
        scores: Ints = (MAX_SCORE * ((raw - least) / (most - least or 1))).astype(np.int64)
        return scores

    def placed(self, row: int) -> None:
        for label, weight in self._own:
            if code := label.codes.item(row):
                self._raw[label.codes == code] += weight
                self.skipped = False

    def for_kernel(self) -> Score:
        terms = [
            ScoreTerm(Tally(label.codes, label.sum_by_value({}), label.present), weight) for label, weight in self._own
        ]
        return Score(Kind.INTER_POD_AFFINITY, self._raw, terms=terms)


def checks(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Iterator[Check]:
    together = [term for term in cls.terms if term.kind == "affinity" and not term.weight]
    if together:
        query = _intersection([_query(cluster, term) for term in together])
        keys = [cluster.nodes.label(term.topology_key).present for term in together]
        found = sum(n for row, n in cluster.pods.counts(query).items() if any(labelled[row] for labelled in keys))
        yield from (RequiredAffinity(cluster, cls, query, term.topology_key, found) for term in together)
    apart = [term for term in cls.terms if term.kind == "anti-affinity" and not term.weight]
    for index, term in enumerate(apart):
        yield RequiredAntiAffinity(cluster, cls, term, cluster.pods.counts(_query(cluster, term)), index)
    against = [(t, rows) for t, rows in _terms_about(cluster, cls) if t.kind == "anti-affinity" and not t.weight]
    # Upstream skips the plugin unless the pod or a bound one has a rule, and so overlooks those of nominated pods.
    if together or apart or any(_has_bound_carrier(cluster, term, carriers) for term, carriers in against):
        yield from (RequiredAntiAffinity(cluster, cls, term, carriers, None) for term, carriers in against)


def scorer(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Scorer | None:
    def weight(term: Term) -> int:
        return (term.weight or args.hard_pod_affinity_weight) if term.kind == "affinity" else -term.weight

    wishes = [term for term in cls.terms if term.weight]
    if args.ignore_preferred_terms_of_existing_pods and not wishes:
        return None
    pulls = [(t.topology_key, weight(t), cluster.pods.counts(_query(cluster, t))) for t in wishes]
    pulls += [(t.topology_key, weight(t), carriers) for t, carriers in _terms_about(cluster, cls) if weight(t)]
    # Between two pods of this class a preferred term counts twice, once from each side.
    about_itself = [term for term in cls.terms if weight(term) and _query(cluster, term).matches(cls)]
    own = [(term.topology_key, weight(term) * (2 if term.weight else 1)) for term in about_itself]
    return PreferredAffinity(cluster, pulls, own) if pulls or own else None


def _terms_about(cluster: Cluster, cls: PodClass) -> Iterator[tuple[Term, Mapping[int, int]]]:
    for term, carriers in cluster.pods.terms_selecting(cls.labels):
        if term.covers(cls.namespace, cluster.namespace_labels(cls.namespace)):
            yield term, carriers


def _has_bound_carrier(cluster: Cluster, term: Term, rows: Iterable[int]) -> bool:
    return any(pod.node and term in pod.cls.terms for row in rows for pod in cluster.pods.on(row))


def _query(cluster: Cluster, term: Term) -> Query:
    if term.namespace_selector is None:
        return Query(term.namespaces, term.selector)
    if not term.namespace_selector.requirements:
        return Query(None, term.selector)
    covered = [name for name in cluster.pods.namespaces if term.covers(name, cluster.namespace_labels(name))]
    return Query(frozenset(covered), term.selector)


def _intersection(queries: list[Query]) -> Query:
    limited = [query.namespaces for query in queries if query.namespaces is not None]
    selector = reduce(Selector.also, (query.selector for query in queries))
    return Query(frozenset.intersection(*limited) if limited else None, selector)


def _place(topology_key: str) -> str:
    return "on the same node" if topology_key == HOSTNAME else f"in the same {topology_key}"
