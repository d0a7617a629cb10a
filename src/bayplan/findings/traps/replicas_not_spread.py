from collections.abc import Iterator
from typing import NamedTuple

from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.findings.context import Context
from bayplan.findings.rule import Problem, Rule
from bayplan.kube.meta import FieldPath
from bayplan.scheduler.plugins import node_affinity, taint_toleration

EXPLANATION = """\
A workload asks to be spread, with a topology spread constraint or preferred anti-affinity, and after the step all its \
replicas are on one node or in one zone, though there is another that it may use. Losing that one takes them all.

A soft rule gives way when the other nodes are full or score lower. A scale-down ignores even a hard rule, and nothing \
moves the pods back afterwards.

Make the rule hard (`DoNotSchedule`), make room elsewhere, or restart the workload to spread it again.
"""


class Spread(NamedTuple):
    key: str
    max_skew: int
    hard: bool
    field: FieldPath


def check(context: Context) -> Iterator[Problem]:
    before, cluster = context.before, context.cluster
    if before is None:
        return
    for workload in filter(None, map(cluster.workloads.get, context.log.touched)):
        state = context.states[workload.ref]
        if not workload.traits.replicated or state.rollout != "complete" or state.running < 2:
            continue
        broken = broken_spreads(cluster, workload.ref)
        known = {spread.key for spread in broken_spreads(before, workload.ref)} if broken else set()
        if spread := next((each for each in broken if each.key not in known), None):
            place = cluster.nodes[context.pods(workload)[0].row].labels[spread.key]
            if spread.hard or context.log.created[workload.ref] == 0:
                help_ = "Restart it afterwards, to spread it again."
            else:
                help_ = "Make the rule hard, or make room elsewhere."
            message = (
                f"all {state.running} pods of {workload.name} end on {place}, against their spread over {spread.key}"
            )
            yield Problem(
                "warning",
                workload.ref,
                message,
                state.running,
                [],
                help_,
                context.locate_in_pod(workload, spread.field),
            )


def broken_spreads(cluster: Cluster, ref: str) -> list[Spread]:
    """Those under which all of a workload's pods are in one domain, of several that they may use."""
    every = cluster.pods.of(ref)
    if not any(cls.spec.topology_spread_constraints or cls.terms for cls in {pod.cls for pod in every}):
        return []
    nodes, pods = cluster.nodes, [pod for pod in every if pod.running]
    spreads = list(_spreads(pods[-1].cls)) if pods else []
    if not spreads or any(pod.row < 0 for pod in pods):
        return []
    spec, broken = pods[-1].cls.spec, []
    for spread in spreads:
        codes = nodes.label(spread.key).codes
        used = {codes.item(pod.row) for pod in pods}
        if len(used) > 1 or 0 in used or len(pods) <= spread.max_skew:
            continue
        usable = node_affinity.selected(nodes, spec) & taint_toleration.tolerated(nodes, spec.tolerations)
        if set(codes[usable].tolist()) - used - {0}:
            broken.append(spread)
    return broken


def _spreads(cls: PodClass) -> Iterator[Spread]:
    """The rules by which a pod keeps away from its own kind."""
    for index, each in enumerate(cls.spec.topology_spread_constraints):
        if cls.narrowed(each.label_selector, ()).matches(cls.labels):
            hard = each.when_unsatisfiable == "DoNotSchedule"
            yield Spread(each.topology_key, each.max_skew, hard, ("topologySpreadConstraints", index))
    for term in cls.terms:
        if term.kind == "anti-affinity" and term.weight and term.selector.matches(cls.labels):
            yield Spread(term.topology_key, 1, False, ("affinity", "podAntiAffinity"))


RULE = Rule("replicas-not-spread", "Replicas end on one node or zone against their own rule.", EXPLANATION, check)
