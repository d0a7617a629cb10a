from collections.abc import Iterator

from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.machines.records import ControlPlaneRoll
from bayplan.results.words import agree, count, listed

EXPLANATION = """\
The change alters something that control-plane machines are built from, so Cluster API replaces them one at a time. \
Unless `maxSurge` is 0, each new machine must join before an old one goes, which on bare metal takes a spare.

In EKS Anywhere the edit need not touch the control plane. A cluster with no worker group is rendered with \
`taints: []`, and one with a group is rendered with no `taints` at all, which kubeadm reads as its default NoSchedule \
taint. So adding the first group, or removing the last, replaces the control plane. No way of writing the taints in \
the spec prevents that, and kube-vip's manifest changes as well.

If the replacement is intended, check that there is a spare machine, and room on the workers for what runs on the \
control plane today.
"""


def check(context: Context) -> Iterator[Problem]:
    for roll in context.log.of(ControlPlaneRoll):
        work, (cause, *others) = roll.work, roll.work.causes
        machines = count(work.replace, "control-plane machine")
        if work.replace == work.count:
            machines = "the only control-plane machine" if work.count == 1 else f"all {machines}"
        of = "" if work.title == work.group.name else f" of {work.group.key.cluster}"
        message = f"{machines}{of} {agree(work.replace, 'is', 'are')} replaced: {cause.text}"
        if roll.closes:
            displaced = f" ({listed(roll.displaced)})" if roll.displaced else ""
            message += f"; workloads will leave the control plane{displaced}"
        elif roll.opens:
            message += "; any workload may then run on the control plane"
        details = [f"also, {other.text}" for other in others]
        yield Problem(
            "warning", work.group.ref, message, details=details, help=_help(roll), source=locate(*cause.field)
        )


def _help(roll: ControlPlaneRoll) -> str:
    return "Make room on the workers, or have what must stay tolerate the new taint." if roll.displaced else ""


RULE = Rule("control-plane-replaced", "A change replaces the control plane's machines.", EXPLANATION, check, event=True)
