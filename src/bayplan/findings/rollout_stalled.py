from collections.abc import Iterator

from bayplan.cluster.pods import Pod
from bayplan.cluster.workloads import Workload
from bayplan.controllers import deployment
from bayplan.findings.context import Context, Stuck, locate, on_down_node
from bayplan.findings.rule import Problem, Rule
from bayplan.results.plan import Severity, WorkloadState
from bayplan.results.words import agree, count, listed, with_article

EXPLANATION = """\
A workload stops short of running its newest template on every pod. The old pods keep running.

The usual cause is a deadlock: a new pod needs a place that an old pod holds (through anti-affinity, a host port or \
plain lack of room), and the strategy removes no old pod until a new one is ready. `maxUnavailable: 1` breaks it. \
A StatefulSet also stalls behind a pod that is not ready, even once its template is fixed, and behind a pod that \
cannot finish terminating because its node is down.

A rollout that was told to stop (`paused`, `OnDelete`, a `partition`) is a note. One that the input shows \
waiting for a pod to be ready is a warning, since the pod may yet start.
"""


def check(context: Context) -> Iterator[Problem]:
    for workload, state in context.stalled:
        if not workload.traits.simulated or workload.ref in context.cluster.not_created:
            continue
        if state.not_started and not state.pending:  # the cause has a finding of its own
            continue
        problem = _behind_dead_pod(context, workload) or (_held(context, workload, state) if state.outdated else None)
        if problem:
            yield problem


def _held(context: Context, workload: Workload, state: WorkloadState) -> Problem:
    progress = f"{count(state.outdated, 'pod')} {agree(state.outdated, 'keeps', 'keep')} the old template"
    stuck = context.stuck(workload)
    if (reason := _on_purpose(workload, state)) is not None:
        source = locate(
            workload.document, ("spec", "paused") if workload.spec.paused else workload.traits.strategy_field
        )
        return Problem("note", workload.ref, f"in {workload.name}, {progress}: {reason}", state.outdated, source=source)
    headline = f"the rollout of {workload.name} stalls, and {progress}"
    if stuck is None:
        unready = listed(pod.name for pod in context.pods(workload) if not pod.ready)
        source = locate(workload.document)
        # A dump may have caught a rollout on its way. Only one that this step began is sure to wait.
        was = context.before.workloads.get(workload.ref) if context.before else None
        severity: Severity = "error" if was and was.digest != workload.digest else "warning"
        cause = f"it waits for {unready} to be ready" if unready else "its strategy lets no more pods be replaced"
        message = f"{headline}: {cause}"
        return Problem(severity, workload.ref, message, state.outdated, source=source)
    newest, pod = workload.newest, stuck.pods[-1]
    if workload.traits.identity and newest and pod.cls.revision != newest.hash:
        message = (
            f"{headline}: {pod.name} is still Pending with it, and a StatefulSet replaces no pod until all are ready"
        )
        help_ = f"Delete it by hand: kubectl -n {workload.namespace} delete pod {pod.name}"
        return Problem(
            "error", workload.ref, message, len(stuck.pods), [context.cause(stuck)], help_, locate(workload.document)
        )
    return Problem(
        "error",
        workload.ref,
        f"{headline}, as its next pod fits on no node: {context.cause(stuck)}",
        pods=len(stuck.pods),
        details=context.other_causes(stuck),
        help=_way_out(context, workload, stuck),
        source=context.locate_cause(workload, stuck),
    )


def _on_purpose(workload: Workload, state: WorkloadState) -> str | None:
    spec = workload.spec
    if workload.document is None and (spec.paused or spec.update_strategy.type == "OnDelete"):
        return "it is not in the input, so how its rollout goes on is unknown"
    if workload.traits.replica_sets:
        stages = workload.translation.stages if workload.translation else ()
        if stages and state.outdated <= stages[-1].stable:
            return f"its partition is {stages[-1].stable}"
        return "it is paused" if spec.paused else None
    if not workload.traits.rolls:
        return f"{with_article(workload.kind)} does not replace its pods"
    if spec.update_strategy.type == "OnDelete":
        return "with OnDelete, a pod changes only when it is deleted"
    partition = spec.update_strategy.rolling_update.partition
    return f"its partition is {partition}" if state.outdated <= partition else None


def _way_out(context: Context, workload: Workload, stuck: Stuck) -> str:
    if workload.translation and workload.translation.keeps_stable:
        return "Its strategy keeps the old pods until the new ones are ready, so it needs room for both."
    if (
        workload.traits.replica_sets
        and not deployment.limits(workload.spec)[1]
        and in_own_way(context, workload, stuck)
    ):
        return "Its own old pods are in the way, and none may go first. Try a maxUnavailable of 1."
    return f"Every reason: bayplan why {workload.ref}"


def in_own_way(context: Context, workload: Workload, stuck: Stuck) -> bool:
    """Whether the pod would fit if one of the workload's running pods left."""
    cycle = stuck.cycle
    slack = [limit.slack() for limit in cycle.limits]
    return any(
        cycle.eligible[pod.row]
        and all(s[pod.row] + limit.load(pod.cls) >= 0 for s, limit in zip(slack, cycle.limits, strict=True))
        for pod in context.pods(workload)
        if pod.row >= 0
    )


def _behind_dead_pod(context: Context, workload: Workload) -> Problem | None:
    """Only these two wait for a pod to be gone before they replace it."""
    waits = workload.traits.identity or (workload.traits.replica_sets and workload.spec.strategy.type == "Recreate")
    pods: list[Pod] = [
        p for p in context.cluster.pods.of(workload.ref) if p.terminating and not on_down_node(context.cluster, p)
    ]
    if not (waits and pods and len(context.pods(workload)) < workload.spec.replicas):
        return None
    nodes = listed(pod.node for pod in pods)
    return Problem(
        "error",
        workload.ref,
        f"{workload.name} cannot replace {listed(pod.name for pod in pods)}: with {nodes} down, termination never ends",
        pods=len(pods),
        help="It moves once the Node is deleted, as clouds do, or tainted node.kubernetes.io/out-of-service.",
        source=locate(workload.document),
    )


RULE = Rule(
    "rollout-stalled", "A rollout stops part-way.", EXPLANATION, check, ("unschedulable", "pods-unready"), damage=True
)
