"""NodeAffinity: nodeSelector, and required and preferred node affinity."""

from collections.abc import Iterator

import numpy as np

from bayplan.cluster.nodes import Ints, Mask, NodeTable
from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.kube.affinity import REQUIRED, PreferredNodeTerm
from bayplan.kube.pod import PodSpec
from bayplan.kube.scheduler_config import PluginArgs
from bayplan.kube.selectors import equal_to
from bayplan.scheduler.framework import Check, Fixed, Refusal, Scorer, share_of_highest
from bayplan.scheduler.kernel.rules import Kind, Score

_REASON = "node(s) didn't match Pod's node affinity/selector"
_REQUIRED_FIELD = ("affinity", "nodeAffinity", REQUIRED)


class PreferredNodes(Scorer):
    def __init__(self, weights: Ints) -> None:
        self._weights = weights
        self.uniform = not weights.item(weights.argmax())

    def scores(self, rows: Ints) -> Ints:
        return share_of_highest(self._weights[rows])

    def for_kernel(self) -> Score:
        return Score(Kind.NODE_AFFINITY, self._weights)


def selected(nodes: NodeTable, spec: PodSpec) -> Mask:
    """The nodes that meet both the nodeSelector and the required affinity."""
    mask = nodes.matching(equal_to(spec.node_selector)) if spec.node_selector else nodes.present
    required = spec.affinity.node_affinity.required
    return mask if required is None else mask & nodes.cached(required, lambda: nodes.matching_any(required))


def preference(nodes: NodeTable, terms: tuple[PreferredNodeTerm, ...]) -> Ints:
    """The summed weight of the terms that each node meets."""
    nothing = np.zeros(len(nodes), np.int64)
    key = ("preference", terms)
    return nodes.cached(key, lambda: sum((nodes.matching_term(t.preference) * t.weight for t in terms), nothing))


def named_nodes(spec: PodSpec) -> set[str] | None:
    """The only nodes worth a look, when every required term names some."""
    required = spec.affinity.node_affinity.required
    if required is None or not required.node_selector_terms:
        return None
    names: set[str] = set()
    for term in required.node_selector_terms:
        lists = [set(field.values) for field in term.match_fields if field.operator == "In"]
        if not lists:
            return None
        names |= set.intersection(*lists)
    return names


def checks(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Iterator[Check]:
    nodes, spec = cluster.nodes, cls.spec
    if named_nodes(spec) == set():
        yield Refusal(cluster, "pod affinity terms conflict", "its matchFields contradict each other", _REQUIRED_FIELD)
    if added := args.added_affinity.required:
        reason = "node(s) didn't match scheduler-enforced node affinity"
        yield Fixed(reason, nodes.matching_any(added), lambda _: f"the scheduler profile requires {added}")
    if spec.node_selector:
        selector = equal_to(spec.node_selector)

        def missing(row: int) -> str:
            unmet = [str(r) for r in selector.requirements if not r.accepts(nodes[row].labels.get(r.key))]
            return f"nodeSelector needs {', '.join(unmet)}"

        yield Fixed(_REASON, nodes.matching(selector), missing, ("nodeSelector",))
    if required := spec.affinity.node_affinity.required:
        mask = nodes.cached(required, lambda: nodes.matching_any(required))
        yield Fixed(_REASON, mask, lambda _: f"node affinity needs {required}", _REQUIRED_FIELD)


def scorer(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Scorer | None:
    terms = cls.spec.affinity.node_affinity.preferred + args.added_affinity.preferred
    return PreferredNodes(preference(cluster.nodes, terms)) if terms else None
