"""Where no edit helps: how many nodes of which group would, or else what a node must be like."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from math import ceil

from bayplan.cluster.pods import Pod, PodClass
from bayplan.cures.cure import NO_PLACE, Candidate, Case, Cure, Loss
from bayplan.cures.platforms.resources import how_to_grow
from bayplan.findings.context import Context
from bayplan.findings.eks import pod_without_ip
from bayplan.findings.replicas import replicas_held_back
from bayplan.kube.change import Change
from bayplan.kube.document import Document
from bayplan.kube.meta import Labels
from bayplan.kube.node import HOSTNAME, Node
from bayplan.kube.quantity import format_units
from bayplan.kube.taints import untolerated
from bayplan.kube.well_known import inheritable, is_transient
from bayplan.platforms.autoscalers.karpenter.pools import node_pools
from bayplan.platforms.aws.labels import ARCH, COMPUTE_TYPE, OS
from bayplan.results.words import count, listed
from bayplan.scheduler.plugins import node_affinity
from bayplan.simulation.node_groups import NodeGroup, node_groups
from bayplan.simulation.what_if import WhatIf

_MOST_GROUPS = 6  # to try
_MOST_TOLD = 3
_USUAL_LABELS = {OS: "linux", ARCH: "amd64"}
_HEADROOM = 2  # nodes to try beyond one for each pod and zone


def propose(case: Case) -> Iterator[Candidate]:
    context, workload = case.context, case.workload
    pods = context.pods(workload) if workload else []
    if workload is None or not pods:
        return
    cls, state = _waiting_class(pods), context.states[workload.ref]
    # Every other Pending pod may get to the new nodes first.
    short = max(case.finding.pods, sum(max(each.desired - each.running, 0) for _, each in context.stalled), 1)
    # Nobody adds nodes to a pool that Karpenter sizes: there the cure is an edit to the pool.
    automatic = {pool.name for pool in node_pools(context.cluster) if not pool.is_static}
    groups = [group for group in _groups(case, cls) if group.name not in automatic]
    found = [growth for group in groups if (growth := _least_growth(case, group, short))]
    yield from (candidate for _, candidate in sorted(found, key=lambda growth: growth[0])[:_MOST_TOLD])
    if found or not state.pending or (automatic and not groups):
        return
    # A group may be unable to grow, as for lack of hardware. Count with copies, and let the trial say what it lacks.
    if groups and groups[0].nodes and (more := case.least(partial(_like, groups[0].nodes[-1]), short + _HEADROOM)):
        yield _grown(groups[0], more)
    elif number := case.least(partial(_made_to_fit, context, cls), short):
        yield _made_to_fit(context, cls, number)


def _least_growth(case: Case, group: NodeGroup, short: int) -> tuple[int, Candidate] | None:
    # A group grows evenly over its zones, and only one of them may be of use.
    most = short * len(group.zones) + _HEADROOM
    if (_for_all, group.name) not in case.shared:
        case.shared[_for_all, group.name] = _for_all(case, group, most)
    more = case.shared[_for_all, group.name]
    if more and case.works(_grown(group, more)):
        is_alone = sum(bool(state.pending) for _, state in case.context.stalled) < 2
        cost = "" if is_alone else "enough for all that wait for such nodes"
    else:
        more, cost = case.least(partial(_grown, group), most), ""
    if not more:
        return None
    grown = _grown(group, more)
    return more, replace(grown, summary=grown.summary + how_to_grow(case, group.name, group.size + more), cost=cost)


def _for_all(case: Case, group: NodeGroup, most: int) -> int | None:
    """Workloads that wait for the same nodes compete for them, so one search finds the number for them all."""
    context, needs = case.context, Counter[str]()
    beyond_help = set()
    for workload, state in context.stalled:
        if not state.pending:
            continue
        cls = _waiting_class(context.pods(workload))
        if workload.traits.per_node or not any(map(_suitability(context, cls), group.nodes)):
            beyond_help.add(workload.ref)
        else:
            needs.update({name: amount * state.pending for name, amount in cls.requests.items()})
    if not needs:
        return None
    served = [ref for ref in context.states if ref not in beyond_help]  # with another seed, others wait
    guess = _nodes_to_hold(context, group.nodes[-1], needs)
    # Groups of the same size of node usually need the same number.
    near = case.shared.get((_nodes_to_hold, guess)) or guess
    more = case.least(lambda number: replace(_grown(group, number), serves=served), most, near)
    case.shared[_nodes_to_hold, guess] = more
    return more


def _nodes_to_hold(context: Context, model: Node, needs: Counter[str]) -> int:
    """If no room were wasted."""
    nodes, overhead = context.cluster.nodes, _daemon_overhead(context, model.labels)
    room = {name: int(nodes.allocatable(name)[nodes.rows[model.name]]) - overhead[name] for name in needs}
    return max([1, *(ceil(needs[name] / room[name]) for name in needs if room[name] > 0)])


def _waiting_class(pods: list[Pod]) -> PodClass:
    return max(pods, key=lambda pod: (pod.pending, pod.id)).cls


def _groups(case: Case, cls: PodClass) -> list[NodeGroup]:
    """The groups whose new nodes might suit the pod, the largest first."""
    context, suits = case.context, _suitability(case.context, cls)
    if node_groups not in case.shared:
        case.shared[node_groups] = node_groups(context.cluster, context.hooks)
    hopeful = [group for group in case.shared[node_groups].values() if not group.nodes or any(map(suits, group.nodes))]
    return sorted(hopeful, key=lambda group: (-group.size, group.name))[:_MOST_GROUPS]


def _suitability(context: Context, cls: PodClass) -> Callable[[Node], bool]:
    """Whether an empty node like one of the cluster's would take the pod."""
    cluster = context.cluster
    selected = node_affinity.selected(cluster.nodes, cls.spec)

    def suits(node: Node) -> bool:
        row, lasting = cluster.nodes.rows[node.name], [t for t in node.spec.taints if not is_transient(t)]
        return (
            bool(selected[row])
            and node.labels.get(COMPUTE_TYPE) != "fargate"
            and not untolerated(lasting, cls.spec.tolerations, "NoSchedule", "NoExecute")
            and all(cluster.nodes.allocatable(resource)[row] >= amount for resource, amount in cls.requests.items())
        )

    return suits


def _grown(group: NodeGroup, more: int) -> Candidate:
    return Candidate(
        name="add-nodes",
        summary=f"add {count(more, 'node')} to {group.name}, making {group.size + more:,}",
        loss=Loss.NONE,
        offer="advice",
        meanwhile=Change(resize={group.name: group.size + more}),
    )


def _like(model: Node, number: int) -> Candidate:
    allocatable = {name: f"{milli}m" for name, milli in model.allocatable.items()}
    return _new_nodes(number, inheritable(model.labels), allocatable, f"add {count(number, 'node')} like {model.name}")


def _made_to_fit(context: Context, cls: PodClass, number: int) -> Candidate:
    """Nodes for one such pod each, beside their DaemonSet pods."""
    labels = _wanted_labels(cls)
    needs = Counter(cls.requests) + _daemon_overhead(context, _USUAL_LABELS | labels)
    allocatable = {name: f"{amount}m" if name == "cpu" else str(amount) for name, amount in needs.items()}
    traits = [f"{format_units(name, amount)} {name} allocatable" for name, amount in needs.items()]
    traits += [f"the label {key}={value}" for key, value in labels.items() if _USUAL_LABELS.get(key) != value]
    summary = f"add {count(number, 'node')}"
    if traits:
        summary += f" with {listed(traits, 6)}"
    return _new_nodes(number, _USUAL_LABELS | labels, allocatable | {"pods": "110"}, summary)


def _new_nodes(number: int, labels: Labels, allocatable: Mapping[str, str], summary: str) -> Candidate:
    nodes = [
        {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": labels | {HOSTNAME: name}},
            "status": {"allocatable": allocatable},
        }
        for name in (f"new-kind-{index + 1}" for index in range(number))
    ]
    return Candidate(
        name="new-nodes",
        summary=summary,
        loss=Loss.NONE,
        cost="more nodes in a present group would not help",
        offer="advice",
        meanwhile=Change(apply=[Document.of(node) for node in nodes]),
    )


def _wanted_labels(cls: PodClass) -> Labels:
    required = cls.spec.affinity.node_affinity.required
    terms = required.node_selector_terms if required else ()
    wanted = [each for term in terms[:1] for each in term.match_expressions if each.operator in ("In", "Exists")]
    return {each.key: next(iter(each.values), "") for each in wanted} | cls.spec.node_selector


def _daemon_overhead(context: Context, labels: Labels) -> Counter[str]:
    """What the DaemonSets that would run on a node with these labels ask for."""
    trial, total = WhatIf(context.cluster, context.hooks), Counter[str]()
    (row,) = trial.add_nodes([Node().with_labels(labels)]).tolist()
    for pod in trial.cluster.pods.on(row):
        total.update(pod.cls.requests)
    return total


CURE = Cure((*NO_PLACE, pod_without_ip.RULE, replicas_held_back.RULE), propose, last_resort=True)
