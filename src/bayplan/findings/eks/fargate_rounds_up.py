from collections.abc import Iterator

from bayplan.findings.context import Context
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.aws.labels import FARGATE_SCHEDULER
from bayplan.platforms.eks.fargate_pods import size_for

EXPLANATION = """\
Fargate adds 256 MB to a pod's memory for its own components, and rounds up to one of a few sizes, which is what it \
bills. A request of exactly one size therefore gets the next: 1 vCPU with 8Gi becomes 2 vCPUs with 9 GB.

Ask for 256Mi less to stay in the smaller size, or raise the request to use what is paid for.
"""


def check(context: Context) -> Iterator[Problem]:
    for workload, _ in context.workloads():
        pod = next(iter(context.cluster.pods.of(workload.ref)), None)
        if pod is None or not pod.node or pod.cls.spec.scheduler_name != FARGATE_SCHEDULER:
            continue
        size, bare = size_for(pod.cls), size_for(pod.cls, overhead=0)
        if size and bare != size:
            yield Problem(
                "note",
                workload.ref,
                f"each pod of {workload.name} gets {size} on Fargate; its requests alone would fit {bare}",
                help="Fargate adds 256Mi of its own. Ask for that much less memory to get the smaller size.",
                source=context.locate_in_pod(workload, ("containers", 0, "resources")),
            )


RULE = Rule("fargate-rounds-up", "Fargate's overhead pushes pods into a larger size.", EXPLANATION, check)
