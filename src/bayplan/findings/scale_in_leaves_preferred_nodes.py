from collections import Counter
from collections.abc import Iterator

from bayplan.findings.context import Context
from bayplan.findings.preference import FIELD, Preference, preferences
from bayplan.findings.rule import Problem, Rule
from bayplan.results.words import count

EXPLANATION = """\
Scaling down removes pods from the nodes that the workload prefers and keeps those elsewhere. A ReplicaSet ignores \
node affinity when it chooses pods to delete, and takes first those that share a node with most of their siblings: \
exactly the pods that a preference packed together. So a workload that bursts from its own servers to the cloud ends \
up wholly in the cloud.

It is a warning when a step does this, and a note when the next scale-in would.

Give the pods on the preferred nodes a higher `controller.kubernetes.io/pod-deletion-cost`.
"""
_HELP = "A higher controller.kubernetes.io/pod-deletion-cost on those pods would keep them."


def check(context: Context) -> Iterator[Problem]:
    for each in preferences(context):
        if each.workload.kind in ("Deployment", "ReplicaSet") and (
            problem := _did(context, each) or _would(context, each)
        ):
            yield problem


def _did(context: Context, each: Preference) -> Problem | None:
    workload, weights, before = each.workload, each.weights, context.before
    was = before.workloads.get(workload.ref) if before else None
    if before is None or was is None or was.spec.replicas <= workload.spec.replicas or was.digest != workload.digest:
        return None
    kept = {pod.id for pod in each.pods}
    usable = [pod for pod in before.pods.of(workload.ref) if pod.ready and pod.row >= 0 and _in_use(context, pod.row)]
    removed = sorted((int(weights[pod.row]) for pod in usable if pod.id not in kept), reverse=True)
    staying = sorted(int(weights[pod.row]) for pod in each.pods)
    misplaced = sum(gone > stays for gone, stays in zip(removed, staying, strict=False))
    if not misplaced:
        return None
    had, has = (sum(int(weights[pod.row]) >= removed[0] for pod in pods) for pods in (usable, each.pods))
    message = (
        f"scaling {workload.name} in takes its pods on the nodes that it prefers ({each.wording}) from {had} to {has}, "
        f"and keeps {count(len(each.pods) - has, 'pod')} elsewhere"
    )
    return Problem(
        "warning", workload.ref, message, misplaced, help=_HELP, source=context.locate_in_pod(workload, FIELD)
    )


def _would(context: Context, each: Preference) -> Problem | None:
    """Whether a pod on a better node is sure to go before every pod on the worst."""
    weights, crowding = each.weights, Counter(pod.row for pod in each.pods)
    worst = min(weights[row] for row in crowding)
    ranks = [((pod.deletion_cost, -crowding[pod.row]), bool(weights[pod.row] > worst)) for pod in each.pods]
    first_elsewhere = min(rank for rank, preferred in ranks if not preferred)
    exposed = sum(preferred and rank < first_elsewhere for rank, preferred in ranks)
    if not exposed or each.workload.kind != "Deployment" or not _overflowed(context, each):
        return None
    message = f"scaling {each.workload.name} in would first remove pods from the nodes that it prefers ({each.wording})"
    source = context.locate_in_pod(each.workload, FIELD)
    return Problem("note", each.workload.ref, message, exposed, help=_HELP, source=source)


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
