from collections.abc import Iterator

from bayplan.controllers.kubelet import NO_DRIVER, absent_drivers
from bayplan.findings.context import Context
from bayplan.findings.rule import Problem, Rule
from bayplan.findings.starting.held import held_pods, subject
from bayplan.results.words import listed

EXPLANATION = """\
A pod's volume exists, but its CSI driver is in no CSINode, so nothing mounts it and the pod stays in \
ContainerCreating. In-tree volumes need one too: `kubernetes.io/aws-ebs` is served by `ebs.csi.aws.com`. A claim that \
has no volume yet gets none, and its pod is `unschedulable` instead.

Install the driver. A change that brings its CSIDriver or its DaemonSet is taken to do that.
"""


def check(context: Context) -> Iterator[Problem]:
    for workload, pods in held_pods(context, NO_DRIVER):
        drivers = listed(absent_drivers(context.cluster, pods[0]))
        message = f"{subject(workload, pods)} cannot start: the CSI driver {drivers} runs on no node"
        source = context.locate_in_pod(workload, ("volumes",))
        yield Problem("error", workload.ref, message, len(pods), help=f"Install {drivers}.", source=source)


RULE = Rule(
    "volume-driver-missing",
    "A volume's CSI driver runs on no node.",
    EXPLANATION,
    check,
    damage=True,
    no_start=NO_DRIVER,
)
