from collections.abc import Iterator

from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.eks import fargate_profiles
from bayplan.platforms.eks.fargate import is_fargate

EXPLANATION = """\
The cluster has only Fargate, and no profile selects these pods. They go to the default scheduler, which sees nothing \
but nodes that were each made for another pod, and so they stay Pending. Tolerating those nodes' taint does not help.

Add a selector for their namespace to a Fargate profile, and then recreate them: a pod is matched only when it is \
created. Or add a node group.
"""


def check(context: Context) -> Iterator[Problem]:
    cluster = context.cluster
    profile = next(iter(cluster.objects.all(fargate_profiles.KIND)), None)
    if profile is None or not all(map(is_fargate, cluster.nodes.all())):
        return
    profiles = cluster.objects.derived(fargate_profiles.KIND, fargate_profiles.read_profiles)
    for workload, _ in context.stalled:
        stuck = context.stuck(workload) if not workload.traits.per_node else None
        if stuck and not fargate_profiles.choose(profiles, workload.namespace, stuck.cycle.cls.labels):
            yield Problem(
                "note",
                workload.ref,
                f"no Fargate profile selects {workload.name}, and the cluster has no other nodes",
                help=f"Add a selector for the namespace {workload.namespace} to a profile, or add a node group.",
                source=locate(profile),
            )


RULE = Rule("fargate-not-selected", "Pods match no profile in an all-Fargate cluster.", EXPLANATION, check)
