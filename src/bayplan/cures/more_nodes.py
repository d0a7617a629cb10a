"""Where no edit helps: how many nodes of which group would, or else what a node must be like."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from bayplan.cluster.pods import PodClass
from bayplan.cures.bisection import least
from bayplan.cures.cure import Candidate, Case, Cure, Loss
from bayplan.cures.template import NO_PLACE
from bayplan.findings.context import Context
from bayplan.kube.change import Change
from bayplan.kube.document import Document
from bayplan.kube.meta import Labels
from bayplan.kube.node import HOSTNAME, NODE_GROUP, ZONE, Node
from bayplan.kube.quantity import format_units
from bayplan.kube.taints import untolerated
from bayplan.platforms.eks.labels import ARCH, COMPUTE_TYPE, OS
from bayplan.results.words import count, listed
from bayplan.scheduler.plugins import node_affinity
from bayplan.simulation import node_groups

_MOST_GROUPS = 6  # to try
_MOST_TOLD = 3
_HEADROOM = 2  # nodes to try beyond one for each pod and zone


def propose(case: Case) -> Iterator[Candidate]:
    context, workload = case.context, case.workload
    pods = context.pods(workload) if workload else []
    if workload is None or not pods:
        return
    cls = max(pods, key=lambda pod: (pod.pending, pod.id)).cls
    short = max(case.finding.pods, 1)
    found = []
    for name, nodes in _groups(context, cls):
        # A group grows evenly over its zones, and only one of them may be of use.
        most = short * len({node.labels.get(ZONE) for node in nodes} or {""}) + _HEADROOM
        grown = partial(_grown, name, len(nodes))
        if more := least(lambda more: case.works(grown(more)), most):  # noqa: B023 (it is called at once)
            found.append((more, name, grown(more)))
    yield from (candidate for _, _, candidate in sorted(found, key=lambda each: each[:2])[:_MOST_TOLD])
    if not found and (number := least(lambda number: case.works(_made_to_fit(context, cls, number)), short)):
        yield _made_to_fit(context, cls, number)


def _groups(context: Context, cls: PodClass) -> list[tuple[str, list[Node]]]:
    """The groups whose new nodes might suit the pod, the largest first."""
    cluster = context.cluster
    groups: dict[str, list[Node]] = {document.name: [] for document in cluster.objects.all("NodeGroup")}
    for node in cluster.nodes.all():
        if node.labels.get(COMPUTE_TYPE) != "fargate":
            groups.setdefault(node.labels.get(NODE_GROUP) or context.hooks.pool_of(node), []).append(node)
    selected = node_affinity.selected(cluster.nodes, cls.spec)

    def suits(node: Node) -> bool:
        row, lasting = cluster.nodes.rows[node.name], [t for t in node.spec.taints if not node_groups.is_passing(t)]
        return (
            bool(selected[row])
            and not untolerated(lasting, cls.spec.tolerations, "NoSchedule", "NoExecute")
            and all(cluster.nodes.allocatable(resource)[row] >= amount for resource, amount in cls.requests.items())
        )

    hopeful = [(name, nodes) for name, nodes in groups.items() if not nodes or any(map(suits, nodes))]
    return sorted(hopeful, key=lambda each: (-len(each[1]), each[0]))[:_MOST_GROUPS]


def _grown(group: str, size: int, more: int) -> Candidate:
    return Candidate(
        name="add-nodes",
        summary=f"add {count(more, 'node')} to {group}",
        loss=Loss.NONE,
        cost=f"it grows from {size:,} to {size + more:,}",
        offer="advice",
        meanwhile=Change(resize={group: size + more}),
    )


def _made_to_fit(context: Context, cls: PodClass, number: int) -> Candidate:
    """Nodes for one such pod each, beside a pod of every DaemonSet."""
    labels, needs = _wanted_labels(cls), dict(cls.requests)
    for resource, amount in _daemon_overhead(context).items():
        needs[resource] = needs.get(resource, 0) + amount
    allocatable = {name: f"{amount}m" if name == "cpu" else str(amount) for name, amount in needs.items()}
    usual = {OS: "linux", ARCH: "amd64"}
    nodes = [
        {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": usual | labels | {HOSTNAME: name}},
            "status": {"allocatable": allocatable | {"pods": "110"}},
        }
        for name in (f"new-kind-{index + 1}" for index in range(number))
    ]
    traits = [f"{format_units(name, amount)} {name}" for name, amount in needs.items() if amount]
    traits += [f"the label {key}={value}" for key, value in labels.items() if usual.get(key) != value]
    return Candidate(
        name="new-nodes",
        summary=f"add {count(number, 'node')}" + f" with {listed(traits, 6)}" * bool(traits),
        loss=Loss.NONE,
        cost="growing a present group does not help; sizes are allocatable, for one such pod and the DaemonSets",
        offer="advice",
        meanwhile=Change(apply=[Document.of(node) for node in nodes]),
    )


def _wanted_labels(cls: PodClass) -> Labels:
    required = cls.spec.affinity.node_affinity.required
    terms = required.node_selector_terms if required else ()
    wanted = [each for term in terms[:1] for each in term.match_expressions if each.operator in ("In", "Exists")]
    return {each.key: next(iter(each.values), "") for each in wanted} | cls.spec.node_selector


def _daemon_overhead(context: Context) -> Counter[str]:
    total: Counter[str] = Counter()
    for workload, _ in context.workloads():
        for pod in context.pods(workload)[-1:] if workload.kind == "DaemonSet" else ():
            total.update(pod.cls.requests)
    return total


CURE = Cure((*NO_PLACE, "pod-without-ip", "replicas-held-back"), propose, last_resort=True)
