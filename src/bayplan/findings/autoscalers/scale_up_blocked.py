from collections.abc import Iterator

from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.autoscalers import has_node_autoscaler
from bayplan.results.words import agree, count, listed

EXPLANATION = """\
The cluster has a node autoscaler, and it adds no node for these pending pods. This note says why; the error beside \
it says why they fit on none of the present nodes.

A group is at its maximum, a limit is used up, the only zone that suits the pods has failed, or no new node would \
take them, counting its DaemonSets. cluster-autoscaler also stops when it has no ready pod itself, and when too many \
nodes are unready.

A pod that the input shows Pending for over ten minutes gets no node in the plan either: the real autoscaler has had \
time, so something that the input does not show stops it, such as a cloud quota.
"""

_REMEDIES = {"limit": "Raise that limit.", "overdue": "The pod's events and the autoscaler's log say what stops it."}


def check(context: Context) -> Iterator[Problem]:
    if not (context.cluster.pods.unbound and has_node_autoscaler(context.cluster)):
        return
    from bayplan.platforms.autoscalers.holds import unhelped

    for pods, names, (first, *others) in unhelped(context.cluster, context.hooks):
        workload = context.cluster.workloads[pods[0].cls.owner]
        subject = workload.name if workload.traits.bare else f"{count(len(pods), 'pod')} of {workload.name}"
        yield Problem(
            "note",
            workload.ref,
            f"{listed(names)} {agree(len(names), 'adds', 'add')} no node for {subject}: {first.text}",
            pods=len(pods),
            details=[hold.text for hold in others],
            help=first.help or _REMEDIES.get(first.cause, ""),
            source=locate(*first.origin),
        )


RULE = Rule("scale-up-blocked", "An autoscaler adds no node for pending pods.", EXPLANATION, check, damage=True)
