from collections import Counter
from collections.abc import Iterator

from bayplan.cluster.workloads import Workload
from bayplan.findings.context import Context
from bayplan.findings.preference import FIELD, Preference, loss, preferences
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.replicas.deletion_costs import opted_in, takes_annotations
from bayplan.platforms.replicas.scale_in import BY_PREFERENCE, SCALE_IN
from bayplan.results.words import count

EXPLANATION = """\
Scaling down removes pods from the nodes that the workload prefers and keeps those elsewhere. A ReplicaSet ignores \
node affinity when it chooses pods to delete, and takes first those that share a node with most of their siblings: \
exactly the pods that a preference packed together. So a workload that bursts from its own servers to the cloud ends \
up wholly in the cloud.

It is a warning when a step does this, and a note when the next scale-in would.

Annotate the Deployment with `bayplan/scale-in: by-preference`, and `bayplan controller` gives the pods on the \
preferred nodes a higher `controller.kubernetes.io/pod-deletion-cost`. A Kyverno policy on `Pod/binding` can do the \
same for pods that are bound after it is installed.
"""


def check(context: Context) -> Iterator[Problem]:
    return filter(None, (judge(context, each) for each in preferences(context)))


def judge(context: Context, each: Preference) -> Problem | None:
    if not each.workload.traits.interchangeable:
        return None
    return _did(context, each) or _would(context, each)


def remedy(workload: Workload, before: Workload | None = None) -> str:
    if not takes_annotations(workload):
        return "A higher controller.kubernetes.io/pod-deletion-cost on those pods would keep them."
    if not opted_in(workload):
        return f"Annotate the Deployment with {SCALE_IN}: {BY_PREFERENCE}, and run bayplan controller."
    if before and not opted_in(before):
        return f"Apply {SCALE_IN} first and scale in afterwards: the pods go before their costs can be written."
    return f"{SCALE_IN} leaves deletion costs from other writers alone; remove or correct those."


def _did(context: Context, each: Preference) -> Problem | None:
    workload, weights, before = each.workload, each.weights, context.before
    was = before.workloads.get(workload.ref) if before else None
    if before is None or was is None or was.spec.replicas <= workload.spec.replicas or was.digest != workload.digest:
        return None
    usable = [pod for pod in before.pods.of(workload.ref) if pod.ready and pod.row >= 0 and _in_use(context, pod.row)]
    lost = loss([int(weights[pod.row]) for pod in usable], each.pod_weights)
    if lost is None:
        return None
    message = (
        f"scaling {workload.name} in takes its pods on the nodes that it prefers ({each.wording}) "
        f"from {lost.had} to {lost.has}, and keeps {count(len(each.pods) - lost.has, 'pod')} elsewhere"
    )
    source = context.locate_in_pod(workload, FIELD)
    return Problem("warning", workload.ref, message, lost.misplaced, help=remedy(workload, was), source=source)


def _would(context: Context, each: Preference) -> Problem | None:
    """Whether a pod on a better node is sure to go before every pod on the worst."""
    weights, crowding = each.weights, Counter(pod.row for pod in each.pods)
    worst = min(weights[row] for row in crowding)
    ranks = [((pod.deletion_cost, -crowding[pod.row]), bool(weights[pod.row] > worst)) for pod in each.pods]
    first_elsewhere = min(rank for rank, preferred in ranks if not preferred)
    exposed = sum(preferred and rank < first_elsewhere for rank, preferred in ranks)
    if not exposed or not each.workload.traits.replica_sets or not _overflowed(context, each):
        return None
    message = f"scaling {each.workload.name} in would first remove pods from the nodes that it prefers ({each.wording})"
    source = context.locate_in_pod(each.workload, FIELD)
    return Problem("note", each.workload.ref, message, exposed, help=remedy(each.workload), source=source)


def _overflowed(context: Context, each: Preference) -> bool:
    """Otherwise the pods elsewhere are not a burst, and `preference-not-met` says more."""
    cycle = context.cycle(each.pods[-1].cls)
    return cycle is not None and not cycle.feasible[each.weights == each.weights.max()].any()


def _in_use(context: Context, row: int) -> bool:
    nodes = context.cluster.nodes
    return bool(nodes.present[row]) and not nodes[row].spec.unschedulable and nodes[row].readiness == "True"


RULE = Rule(
    "scale-in-leaves-preferred-nodes",
    "Scaling down empties the preferred nodes first.",
    EXPLANATION,
    check,
    ("preference-not-met",),
)
