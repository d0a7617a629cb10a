from collections.abc import Iterator

from bayplan.cluster.workloads import Workload
from bayplan.findings.context import Context, Stuck
from bayplan.findings.rule import Problem, Rule
from bayplan.results.plan import WorkloadState
from bayplan.results.words import agree, count, listed
from bayplan.scheduler.plugins.pod_topology_spread import RequiredSpread
from bayplan.simulation.run import PodPlacer

EXPLANATION = """\
Some of a workload's pods stay Pending, because every node fails one of the scheduler's filters. The finding names \
what stands between the pod and the nodes that came closest, then the other nodes' first obstacle. `bayplan why` \
lists every reason.

It is an error, except when the wait is by design: a Job whose other pods are running, a pod with a scheduling gate, \
or a pod for a scheduler that bayplan does not know.

Lower the request, loosen the constraint that the finding points at, or add nodes that meet it.
"""


def check(context: Context) -> Iterator[Problem]:
    for workload, state in context.stalled:
        if stuck := context.stuck(workload):
            yield _turned_down(context, workload, state, stuck)
        elif state.pending:
            yield _never_tried(context, workload, state)


def _turned_down(context: Context, workload: Workload, state: WorkloadState, stuck: Stuck) -> Problem:
    pending = len(stuck.pods)
    subject = workload.name if workload.traits.bare else f"{count(pending, 'pod')} of {workload.name}"
    message = f"{subject} {agree(pending, 'fits', 'fit')} on no node: {context.cause(stuck)}"
    details = context.other_causes(stuck) + _unusable_domain(stuck)
    if estimate := stuck.cycle.cls.estimate:
        details.append(f"estimate: it counts what live pods carry beyond the template ({estimate})")
    queued = workload.traits.finishes and state.running > 0
    return Problem(
        "note" if queued else "error",
        workload.ref,
        message,
        pods=pending,
        details=details,
        help="They run as the Job's other pods finish." if queued else f"Every reason: bayplan why {workload.ref}",
        source=context.locate_cause(workload, stuck),
    )


def _unusable_domain(stuck: Stuck) -> list[str]:
    """The usual surprise with spread: the emptiest domain is one that the pod cannot enter."""
    check = stuck.obstacles[-1].check if stuck.obstacles else None
    if not isinstance(check, RequiredSpread) or check.too_few_domains:
        return []
    domains = check.rule.domains
    if (stuck.cycle.eligible & (domains.codes == check.emptiest())).any():
        return []
    honors = check.rule.constraint.node_taints_policy == "Honor"
    policy = "" if honors else "; nodeTaintsPolicy: Honor leaves tainted nodes out"
    return [f"the spread counts {domains.values[check.emptiest()]}, where the pod cannot run{policy}"]


def _never_tried(context: Context, workload: Workload, state: WorkloadState) -> Problem:
    pod = next(pod for pod in context.pods(workload) if pod.pending)
    spec, subject = pod.cls.spec, f"{count(state.pending, 'pod')} of {workload.name}"
    waits = f"{subject} {agree(state.pending, 'waits', 'wait')} for"
    if spec.scheduling_gates:
        message = f"{waits} the scheduling gate {listed(gate.name for gate in spec.scheduling_gates)} to be removed"
        return Problem(
            "note", workload.ref, message, state.pending, source=context.locate_in_pod(workload, ("schedulingGates",))
        )
    source = context.locate_in_pod(workload, ("schedulerName",))
    for placer in context.hooks.all(PodPlacer):
        if reason := placer.explain(context.cluster, pod):
            return Problem("error", workload.ref, f"{subject} cannot be placed: {reason}", state.pending, source=source)
    message = f"{waits} the scheduler {spec.scheduler_name}, which is not modelled"
    help_ = "If it is a kube-scheduler profile, add its KubeSchedulerConfiguration to the input."
    return Problem("warning", workload.ref, message, state.pending, help=help_, source=source)


RULE = Rule("unschedulable", "Pods fit on no node.", EXPLANATION, check, damage=True)
