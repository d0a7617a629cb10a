from collections.abc import Iterator

from bayplan.cluster.attachments import ATTACHED_ELSEWHERE, attached_elsewhere
from bayplan.cluster.pods import Pod
from bayplan.cluster.storage import claim_ref
from bayplan.cluster.workloads import Workload
from bayplan.controllers import deployment
from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.findings.starting.held import held_pods, subject
from bayplan.results.words import listed

EXPLANATION = """\
A ReadWriteOnce volume attaches to one node at a time, and the scheduler ignores that. A pod that it binds to another \
node stays in ContainerCreating with `Multi-Attach error`, until the pods that use the volume on the first node are \
gone. A rolling update deadlocks so: the old pod waits for the new one to be ready.

It is a warning when the volume's node ties with others for the best score, since chance then decides.

For one replica, use the strategy `Recreate`. Several need a volume each (a StatefulSet), a ReadWriteMany volume, or \
pod affinity that keeps them on one node.
"""

_RECREATE = "Set strategy.type to Recreate, so that the old pod lets go of the volume first."
_SHARE = "Give each pod a volume of its own, use a ReadWriteMany volume, or keep the pods on one node."


def check(context: Context) -> Iterator[Problem]:
    held = {workload.ref: pods for workload, pods in held_pods(context, ATTACHED_ELSEWHERE)}
    for ref, pods in held.items():
        yield from _held(context, context.cluster.workloads[ref], pods)
    earlier = context.before.by_chance if context.before else context.cluster.by_chance
    lucky = dict(chance for number, chance in context.cluster.by_chance.items() if number not in earlier)
    for ref, claim in lucky.items():
        if ref in context.states and ref not in held:
            yield from _lucky(context, context.cluster.workloads[ref], claim)


def _held(context: Context, workload: Workload, pods: list[Pod]) -> Iterator[Problem]:
    cluster = context.cluster
    attachment = attached_elsewhere(cluster, pods[0])
    if attachment is None:
        return
    claim, holders = attachment
    node, certain = holders[0].node, any(pod.id not in cluster.by_chance for pod in pods)
    if all(holder.terminating for holder in holders):
        help_ = (
            f"{node} is down. The volume moves once that Node is deleted, or tainted node.kubernetes.io/out-of-service."
        )
    elif workload.traits.replica_sets and workload.spec.replicas == 1 and holders[0].cls.owner == workload.ref:
        help_ = _RECREATE
    else:
        help_ = _SHARE
    yield Problem(
        "error" if certain else "warning",
        workload.ref,
        f"{subject(workload, pods)} {'cannot' if certain else 'may not'} start on {listed(pod.node for pod in pods)}: "
        f"the ReadWriteOnce volume of claim {claim} stays attached to {node}, for {listed(p.name for p in holders)}",
        len(pods),
        [] if certain else [f"Chance decides whether the scheduler picks {node} instead."],
        help_,
        locate(workload.document, ("spec", "strategy"))
        if help_ == _RECREATE
        else context.locate_in_pod(workload, ("volumes",)),
    )


def _lucky(context: Context, workload: Workload, claim: str) -> Iterator[Problem]:
    """The simulation's pod went to the volume's node. On another, would it have waited for ever?"""
    users = context.cluster.storage.users(claim_ref(workload.namespace, claim))
    shared = sum(users.values()) > 1
    if shared or (workload.traits.replica_sets and not deployment.limits(workload.spec)[1]):
        message = (
            f"a new pod of {workload.name} may not start: chance decides whether it goes to the node "
            f"where the ReadWriteOnce volume of claim {claim} is attached"
        )
        yield Problem(
            "warning",
            workload.ref,
            message,
            1,
            [],
            _SHARE if shared else _RECREATE,
            context.locate_in_pod(workload, ("volumes",)),
        )


RULE = Rule(
    "volume-attached-elsewhere",
    "A ReadWriteOnce volume is attached to another node.",
    EXPLANATION,
    check,
    damage=True,
    no_start=ATTACHED_ELSEWHERE,
)
