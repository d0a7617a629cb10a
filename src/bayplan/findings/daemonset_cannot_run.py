from collections.abc import Iterator

from bayplan.cluster.pods import Pod
from bayplan.cluster.workloads import Workload
from bayplan.findings.context import Context, Stuck
from bayplan.findings.rule import STUCK, Problem, Rule
from bayplan.platforms.aws.labels import COMPUTE_TYPE, WITHOUT_AWS_NODE
from bayplan.results.words import count

EXPLANATION = """\
A DaemonSet has a pod for a node that cannot take it, so the pod stays Pending and that node goes without. Such pods \
also count as unavailable, which stalls the DaemonSet's later rollouts.

If the node is full, give the DaemonSet a priority class above its neighbours', so that it preempts one. If it does \
not belong on that kind of node, exclude the kind with node affinity.

On EKS, a DaemonSet that tolerates every taint gets a pod for each Fargate node, which only ever holds its own pod. \
Require `eks.amazonaws.com/compute-type NotIn [fargate]`, as aws-node does; it excludes `hybrid` and `auto` too.
"""
_USUAL_REMEDY = "Give it a higher priority class so that it can preempt, or exclude those nodes with node affinity."


def check(context: Context) -> Iterator[Problem]:
    for workload, state in context.stalled:
        stuck = context.stuck(workload) if workload.traits.per_node else None
        if stuck is None:
            continue
        pending = len(stuck.pods)
        cause, details = context.cause(stuck), context.other_causes(stuck)
        remedy, source = _USUAL_REMEDY, context.locate_cause(workload, stuck)
        if types := _compute_types(context, workload, stuck):
            remedy = f"Exclude them with required node affinity: {COMPUTE_TYPE} NotIn [{', '.join(types)}]."
            source = context.locate_in_pod(workload, ("affinity", "nodeAffinity"))
            if all(_compute_type(context, pod) == "fargate" for pod in stuck.pods):
                cause, details = "a Fargate node holds only the pod that it was made for", []
        if state.outdated:
            details.append(f"its rollout stalls, with {count(state.outdated, 'pod')} on the old template")
        yield Problem(
            "error",
            workload.ref,
            f"{workload.name} cannot run on {pending:,} of its {count(state.desired, 'node')}: {cause}",
            pods=pending,
            details=details,
            help=remedy,
            source=source,
        )


def _compute_types(context: Context, workload: Workload, stuck: Stuck) -> list[str]:
    """The EKS compute types on whose nodes it is stuck and never runs, while it runs elsewhere; and Fargate."""
    running = {_compute_type(context, pod) for pod in context.pods(workload) if pod.node}
    failing = {_compute_type(context, pod) for pod in stuck.pods}
    hopeless = (failing - running if running else set()) | (failing & {"fargate"})
    return sorted(hopeless.intersection(WITHOUT_AWS_NODE))


def _compute_type(context: Context, pod: Pod) -> str:
    node = context.cluster.nodes.get(pod.node or pod.target)
    return node.labels.get(COMPUTE_TYPE, "") if node else ""


RULE = Rule(
    "daemonset-cannot-run", "A DaemonSet's pods stay Pending on some nodes.", EXPLANATION, check, STUCK, damage=True
)
