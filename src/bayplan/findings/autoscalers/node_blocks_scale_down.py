from collections.abc import Iterator

from bayplan.findings.autoscalers.review import scale_down_reviews
from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.autoscalers.records import Blocker, BlockRule
from bayplan.results.plan import Location

EXPLANATION = """\
A node is underused, but its autoscaler will not remove it. The finding names the pod and the rule.

cluster-autoscaler keeps a node for a pod that has no controller, keeps data in an `emptyDir` or `hostPath` volume, \
is annotated `safe-to-evict: "false"`, is under a PodDisruptionBudget that allows no disruption, is in `kube-system` \
without a budget, or fits on no other node. Its flags and version change these rules. A high priority never keeps a \
node. Karpenter keeps one for `karpenter.sh/do-not-disrupt`, for a budget, or for a pod that fits nowhere else.

It is a warning, since the node costs money. It is a note when the node is plainly needed, is marked to stay, or \
will be freed in time.
"""

_SAFE = 'cluster-autoscaler.kubernetes.io/safe-to-evict: "true"'
_REMEDIES: dict[BlockRule, str] = {
    "min-replicas": "Add replicas, or lower --min-replica-count.",
    "no-controller": f"Run it from a Deployment or a Job. If it may be lost, annotate it {_SAFE}.",
    "custom-controller": f"Annotate it {_SAFE}, or set --skip-nodes-with-custom-controller-pods=false.",
    "system-pod": "Give it a PodDisruptionBudget that allows a disruption.",
    "not-safe-to-evict": "If it may be moved, remove the annotation.",
    "do-not-disrupt": "If it may be moved, remove the annotation.",
    "local-storage": "If that data may be lost, annotate the pod "
    'cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: "{volumes}".',
    "budget": "Add a replica, or loosen the budget.",
}


def check(context: Context) -> Iterator[Problem]:
    for review in scale_down_reviews(context):
        for node, use, blockers in review.kept:
            first, *others = sorted(blockers, key=lambda blocker: blocker.rule not in _REMEDIES)
            yield Problem(
                "warning" if first.rule in _REMEDIES else "note",
                f"node/{node.name}",
                f"{review.autoscaler} cannot remove {node.name}, though only {use.share:.0%} of its {use.resource} "
                f"is requested: {first}",
                pods=sum(blocker.pod is not None for blocker in blockers),
                details=list(map(str, others)),
                help=_REMEDIES.get(first.rule, "").format(volumes=",".join(first.volumes)),
                source=locate_blocker(context, node.name, first),
            )


def locate_blocker(context: Context, node: str, blocker: Blocker) -> Location | None:
    if blocker.budget:
        return locate(blocker.budget, ("spec",))
    if blocker.pod is None:
        return locate(context.cluster.objects.get("Node", f"node/{node}"), ("metadata", "annotations"))
    workload = context.cluster.workloads.get(blocker.pod.cls.owner)
    if workload and workload.document:
        return locate(workload.document, workload.traits.template_field + blocker.field)
    return locate(blocker.pod.seen, blocker.field)


RULE = Rule("node-blocks-scale-down", "An underused node cannot be removed.", EXPLANATION, check)
