from collections.abc import Iterator

from bayplan.findings.context import Context
from bayplan.findings.rule import STUCK, Problem, Rule
from bayplan.platforms.aws.labels import FARGATE_PROFILE, FARGATE_SCHEDULER
from bayplan.platforms.eks.fargate_pods import unsupported
from bayplan.results.words import agree, count, listed

EXPLANATION = """\
A Fargate profile selects pods that Fargate cannot run. They stay Pending with `Pod not supported on Fargate`, even \
if an EC2 node has room: once a profile has claimed a pod, the default scheduler never sees it.

Fargate has no privileged containers, hostNetwork, hostPort, hostPath or EBS volumes, GPUs or other devices, Arm or \
Windows, and nothing above 16 vCPUs, 120 GB of memory or 175 GiB of ephemeral storage. Its nodes carry none of your \
labels, so a nodeSelector for an EC2 group cannot be met either.

Drop the feature, or narrow the profile's selectors so that these pods go to EC2.
"""


def check(context: Context) -> Iterator[Problem]:
    for workload, _ in context.stalled:
        pods = [p for p in context.pods(workload) if p.pending and p.cls.spec.scheduler_name == FARGATE_SCHEDULER]
        problems = unsupported(context.cluster, pods[-1].cls) if pods else []
        if not problems:
            continue
        profile = pods[-1].cls.labels.get(FARGATE_PROFILE)
        route = f"profile {profile} sends {agree(len(pods), 'it', 'them')} to Fargate, which" if profile else "Fargate"
        yield Problem(
            "error",
            workload.ref,
            f"{count(len(pods), 'pod')} of {workload.name} {agree(len(pods), 'stays', 'stay')} Pending: "
            f"{route} does not support {listed(each.what for each in problems)}",
            pods=len(pods),
            help="Do without that, or narrow the profile's selectors so that these pods go to EC2.",
            source=context.locate_in_pod(workload, problems[0].field),
        )


RULE = Rule(
    "fargate-unsupported", "Pods are sent to Fargate, which cannot run them.", EXPLANATION, check, STUCK, damage=True
)
