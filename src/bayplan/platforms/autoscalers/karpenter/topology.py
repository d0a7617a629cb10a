"""Spread and inter-pod affinity as Karpenter counts them: over the nodes that exist and those that it could launch."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from bayplan.cluster.index import Query
from bayplan.cluster.nodes import Mask
from bayplan.cluster.pods import PodClass, Term
from bayplan.cluster.state import Cluster
from bayplan.kube.affinity import SpreadConstraint
from bayplan.kube.node import HOSTNAME, ZONE
from bayplan.kube.taints import untolerated
from bayplan.platforms.autoscalers.karpenter.market import Market
from bayplan.platforms.autoscalers.karpenter.preferences import alternatives
from bayplan.platforms.autoscalers.karpenter.requirements import ANY, canonical_key
from bayplan.scheduler.plugins import node_affinity, taint_toleration


@dataclass(eq=False)
class Tally:
    """How many of certain pods each domain has. Only domains with some are in `counts`."""

    key: str
    includes: Callable[[PodClass], bool]
    counts: Counter[str]
    spread: bool


@dataclass(eq=False)
class Rule:
    kind: Literal["spread", "affinity", "anti-affinity"]
    tally: Tally
    own: bool = False  # the pod itself is among those counted
    max_skew: int = 0
    min_domains: int = 0
    domains: Sequence[str] = ()  # for a spread, those that it must keep even

    def test(self) -> Callable[[str], bool]:
        """Whether a domain may take the pod now."""
        counts = self.tally.counts
        if self.kind == "anti-affinity":
            return lambda domain: domain not in counts
        if self.kind == "affinity":  # the first pod of a group that only wants its own kind may go anywhere
            return lambda domain: domain in counts or (self.own and not counts)
        enough = len(self.domains) >= self.min_domains
        fewest = min((counts[domain] for domain in self.domains), default=0) if enough else 0
        return lambda domain: counts[domain] + self.own - fewest <= self.max_skew

    def __str__(self) -> str:
        if self.kind != "spread":
            return f"its pod {self.kind} by {self.tally.key} rules out all that the pool offers"
        counts = self.tally.counts
        emptiest = min(self.domains, key=counts.__getitem__, default="")
        held = f", where {emptiest} has only {counts[emptiest]}" if emptiest else ""
        return f"its spread over {self.tally.key} rules out all that the pool offers{held}"


class Topology:
    """Ask for the rules of every pod of a round before recording the first."""

    def __init__(self, cluster: Cluster, markets: Sequence[Market], classes: Iterable[PodClass]) -> None:
        self._cluster, self._markets = cluster, markets
        self._tallies: dict[Hashable, Tally] = {}
        self._including: dict[PodClass, list[Tally]] = {}
        self._repelling = list(dict.fromkeys(term for cls in classes for term in cls.terms if _repels(term)))

    def rules(self, stage: PodClass, cls: PodClass) -> list[Rule]:
        """For one stage of a pod's relaxation."""
        rules = [self._spread(constraint, cls) for constraint in stage.spec.topology_spread_constraints]
        for term in stage.terms:
            names = [name for name in self._cluster.pods.namespaces if self._covers(term, name)]
            query = Query(frozenset(names), term.selector, with_terminating=False)
            tally = self._tally(query, term.topology_key, query.matches, self._cluster.pods.counts(query))
            rules.append(Rule(term.kind, tally, query.matches(cls)))
        return rules + list(self._repelled(cls))

    def tallies_of(self, cls: PodClass) -> list[Tally]:
        if cls not in self._including:
            self._including[cls] = [tally for tally in self._tallies.values() if tally.includes(cls)]
        return self._including[cls]

    def _repelled(self, cls: PodClass) -> Iterator[Rule]:
        """By the anti-affinity of other pods, placed or pending."""
        carriers: dict[Term, Mapping[int, int]] = {t: {} for t in self._repelling if t.selector.matches(cls.labels)}
        for term, rows in (carriers | dict(self._cluster.pods.terms_selecting(cls.labels))).items():
            if _repels(term) and self._covers(term, cls.namespace):
                yield Rule("anti-affinity", self._tally(term, term.topology_key, _carries(term), rows))

    def _spread(self, constraint: SpreadConstraint, cls: PodClass) -> Rule:
        nodes, key, spec = self._cluster.nodes, canonical_key(constraint.topology_key), cls.spec
        selector = cls.narrowed(constraint.label_selector, constraint.match_label_keys)
        query = Query(frozenset([cls.namespace]), selector, with_terminating=False)
        by_affinity, by_taints = constraint.node_affinity_policy == "Honor", constraint.node_taints_policy == "Honor"
        counted = node_affinity.selected(nodes, spec) if by_affinity else nodes.present
        if by_taints:
            counted = counted & taint_toleration.tolerated(nodes, spec.tolerations)
        tally = self._tally((query, counted.tobytes()), key, query.matches, self._cluster.pods.counts(query), counted)
        domains: set[str] = set()
        if key != HOSTNAME:  # a new node is always an empty one
            column = nodes.zones if key == ZONE else nodes.label(key)
            domains.update(filter(None, (column.values[code] for code in set(column.codes[counted].tolist()))))
            for market in self._markets:
                barred = by_taints and untolerated(market.taints, spec.tolerations, "NoSchedule", "NoExecute")
                if market.permitted and not barred:
                    domains.update(market.values(market.permitted, key))
        wanted = [requirements.get(key, ANY) for requirements in alternatives(spec)]
        kept = sorted(domain for domain in domains if any(values.has(domain) for values in wanted))
        return Rule("spread", tally, query.matches(cls), constraint.max_skew, constraint.min_domains or 0, kept)

    def _tally(
        self,
        identity: Hashable,
        key: str,
        includes: Callable[[PodClass], bool],
        by_row: Mapping[int, int],
        spread_over: Mask | None = None,
    ) -> Tally:
        key = canonical_key(key)
        if (identity, key) not in self._tallies:
            counts: Counter[str] = Counter()
            for row, pods in by_row.items():
                domain = domain_of(self._cluster, row, key)
                if pods and domain is not None and (spread_over is None or spread_over[row]):
                    counts[domain] += pods
            self._tallies[identity, key] = Tally(key, includes, counts, spread_over is not None)
        return self._tallies[identity, key]

    def _covers(self, term: Term, namespace: str) -> bool:
        labels = self._cluster.namespace_labels(namespace) if term.namespace_selector else {}
        return term.covers(namespace, labels)


def domain_of(cluster: Cluster, row: int, key: str) -> str | None:
    node = cluster.nodes[row]
    if key == HOSTNAME:
        return node.name
    return node.zone or None if key == ZONE else node.labels.get(key)


def _repels(term: Term) -> bool:
    return term.kind == "anti-affinity" and not term.weight


def _carries(term: Term) -> Callable[[PodClass], bool]:
    return lambda cls: term in cls.terms
