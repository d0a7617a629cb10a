"""TaintToleration: NoSchedule and NoExecute taints bar a node; PreferNoSchedule ones cost it points."""

from collections.abc import Iterator

from bayplan.cluster.nodes import Ints, Mask, NodeTable
from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.kube.scheduler_config import PluginArgs
from bayplan.kube.taints import NOT_READY, UNREACHABLE, Effect, Toleration, untolerated
from bayplan.scheduler.framework import MAX_SCORE, Check, Fixed, Scorer, share_of_highest
from bayplan.scheduler.kernel.rules import Kind, Score

_MEANINGS = {NOT_READY: "not ready", UNREACHABLE: "down"}


class UntoleratedTaints(Scorer):
    def __init__(self, counts: Ints) -> None:
        self._counts = counts
        self.uniform = not counts.item(counts.argmax())

    def scores(self, rows: Ints) -> Ints:
        return MAX_SCORE - share_of_highest(self._counts[rows])

    def for_kernel(self) -> Score:
        return Score(Kind.TAINT_TOLERATION, self._counts)


def untolerated_count(nodes: NodeTable, tolerations: tuple[Toleration, ...], *effects: Effect) -> Ints:
    taints = nodes.column("taints", lambda node: node.spec.taints or None)
    key = ("untolerated", tolerations, effects)
    return nodes.cached(key, lambda: taints.map(lambda each: len(untolerated(each, tolerations, *effects))))


def tolerated(nodes: NodeTable, tolerations: tuple[Toleration, ...]) -> Mask:
    key = ("tolerated", tolerations)
    return nodes.cached(key, lambda: untolerated_count(nodes, tolerations, "NoSchedule", "NoExecute") < 1)


def checks(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Iterator[Check]:
    nodes, tolerations = cluster.nodes, cls.spec.tolerations

    def explain(row: int) -> str:
        taints = untolerated(nodes[row].spec.taints, tolerations, "NoSchedule", "NoExecute")
        states = [_MEANINGS[taint.key] for taint in taints if taint.key in _MEANINGS]
        return states[0] if states else f"taint {', '.join(map(str, taints))} is not tolerated"

    yield Fixed("node(s) had untolerated taint(s)", tolerated(nodes, tolerations), explain, ("tolerations",))


def scorer(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Scorer:
    return UntoleratedTaints(untolerated_count(cluster.nodes, cls.spec.tolerations, "PreferNoSchedule"))
