from collections.abc import Iterator

from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.results.words import count

EXPLANATION = """\
The API server refuses a workload's pods, so they never exist and `kubectl get pods` shows nothing amiss. The cause \
is a ResourceQuota, a LimitRange, Pod Security, a policy, a webhook that does not answer, or a ServiceAccount, \
PriorityClass or RuntimeClass that does not exist. A quota may also refuse the claim or the ReplicaSet that a pod needs.

A quota that the replicas fit exactly still refuses a rollout's surge pod, and the rollout stalls if no old pod may \
go first. Raise the quota, or roll with `maxSurge: 0` and `maxUnavailable: 1`.
"""


def check(context: Context) -> Iterator[Problem]:
    for workload, state in context.stalled:
        refused = context.cluster.not_created.get(workload.ref)
        if refused is None:
            continue
        rolling = state.outdated > 0
        lead = f"the rollout of {workload.name} stalls, as its next pod is" if rolling else None
        lead = lead or f"{workload.name} is {count(state.not_created, 'pod')} short, as they are"
        # What refused earlier pods will probably refuse these too.
        probable = refused.reported and context.before is not None and workload.ref in context.log.touched
        surge = rolling and refused.by is not None and refused.by.kind == "ResourceQuota" and not refused.help
        yield Problem(
            "warning" if probable else "error",
            workload.ref,
            f"{lead} refused at admission: {refused.reason}",
            pods=state.not_created,
            help="Raise the quota, or roll with maxSurge: 0 and maxUnavailable: 1." if surge else refused.help,
            source=locate(refused.by, ("spec",)) or context.locate_in_pod(workload, refused.field),
        )


RULE = Rule(
    "pod-not-created", "Admission refuses a workload's pods.", EXPLANATION, check, ("rollout-stalled",), damage=True
)
