from collections.abc import Iterator

from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.machines.model import VERSION, Joining
from bayplan.platforms.machines.objects import MACHINE_KIND
from bayplan.platforms.machines.records import Barred, Held, Work
from bayplan.results.plan import Severity
from bayplan.results.words import agree, count, listed

EXPLANATION = """\
A group of machines is waiting for one of them. Cluster API replaces the next machine only when the last has a Node, \
and touches a control plane only while all of its nodes are healthy. It waits without limit.

For a machine that never joined, look at its infrastructure object and, on Tinkerbell, its Workflow and console. \
Once the cause is mended, delete that Machine, and another is made. If the input lists no hardware, add it to the \
plan: the usual cause on bare metal is that none is spare.

A MachineDeployment also makes no machine while its version does not suit the control plane's. Upgrade the control \
plane first, and the workers after each minor version.
"""


def check(context: Context) -> Iterator[Problem]:
    for held in context.log.of(Held):
        yield _never_joined(held.work, held.joining) if held.joining else _unready(held)
    for work, reason in context.log.of(Barred):
        help_ = "Give it the control plane's minor version. Upgrade the control plane first, and then the workers."
        source = locate(*work.group.settings[VERSION].field)
        yield Problem("error", work.group.ref, f"{work.title} can make no machine: {reason}", help=help_, source=source)


def _unready(held: Held) -> Problem:
    verb = agree(len(held.unready), "is", "are")
    message = f"{held.work.title} cannot change while {listed(held.unready)} {verb} not ready"
    return Problem("error", held.work.group.ref, message, help="Repair the node first, or delete its Machine.")


def _never_joined(work: Work, joining: Joining) -> Problem:
    document = joining.document
    machine = f"machine {document.name}" if document.kind == MACHINE_KIND else "machine"
    message = f"{work.title} is stuck: its new {machine} has no Node"
    if joining.seconds is not None:
        minutes = int(joining.seconds // 60)
        message += f" after {count(minutes, 'minute') if minutes < 120 else count(minutes // 60, 'hour')}"
    help_ = "Find out why it does not join, then delete that Machine, and not the old one, to try again."
    if joining.hardware:
        message += f", though it has the hardware {joining.hardware}"
    elif work.group.hardware:
        message += f"; most likely no hardware with {work.group.hardware_wording} is spare"
        help_ = "Register a spare, and the rollout goes on. To be sure, add kubectl get hardware -A -o yaml with -c."
    details = [f"the cluster says: {joining.said}"] if joining.said else []
    severity: Severity = "warning" if joining.seconds is None else "error"  # without its age, it may just be slow
    return Problem(severity, work.group.ref, message, details=details, help=help_, source=locate(document))


RULE = Rule("machine-rollout-stalled", "A rollout waits for a machine that is not coming.", EXPLANATION, check)
