from collections.abc import Iterator

from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.kube.document import format_path
from bayplan.platforms.machines.records import Shortage, Work
from bayplan.results.words import agree, count, listed

EXPLANATION = """\
A new machine needs hardware that matches its group's selector and that no machine owns. Without any it stays in \
Provisioning with "no hardware available", for ever, and a rollout that must add a machine before it removes one \
never moves. A control plane in that state does not become ready, and eksctl refuses to upgrade it further.

EKS Anywhere's preflight counts spares for new versions, images and larger counts. It misses a rollout that only a \
configuration change causes, and does not add up groups that share a selector. The finding says which case this is. \
It is a warning when the groups can still finish by taking turns.

Add hardware with the labels named; the old machines become the spares afterwards. Or let the group remove before it \
adds, with `maxSurge: 0`, which a control plane may do only with three machines or more.
"""

_REGISTER = "eksctl anywhere generate hardware -z hardware.csv | kubectl apply -f -"


def check(context: Context) -> Iterator[Problem]:
    for shortage in context.log.of(Shortage):
        group = shortage.work[0].group
        yield Problem(
            "error" if shortage.stalls or shortage.preflight else "warning",
            group.ref,
            _message(shortage),
            pods=shortage.missing,  # so that a shortage that grows counts as new
            details=_details(shortage),
            help=_help(shortage),
            source=locate(*(group.hardware_field or group.count_field)),
        )


def _message(shortage: Shortage) -> str:
    names, missing = listed(work.title for work in shortage.work), shortage.missing
    labels = shortage.work[0].group.hardware_wording
    lack = f"{count(missing, 'machine')} with {labels} {agree(missing, 'is', 'are')} missing"
    if any(work.under_way for work in shortage.work) and shortage.stalls:
        return f"{names} {agree(len(shortage.work), 'is', 'are')} stuck waiting for hardware: {lack}"
    if shortage.preflight:
        return f"{lack} for {names}; EKS Anywhere's preflight catches this, and refuses the whole upgrade"
    outcome = agree(len(shortage.work), "can never finish", "cannot all finish") if shortage.stalls else "take turns"
    check = "EKS Anywhere's preflight does not catch this" if shortage.work[0].group.anywhere else ""
    return f"{lack}, so {names} {outcome}; {check or 'Cluster API has no preflight to catch this'}"


def _details(shortage: Shortage) -> list[str]:
    spare = f"{shortage.spare or 'none'} {agree(shortage.spare or 1, 'is', 'are')} spare"
    details = [f"{work.title} needs {_need(work)}" for work in shortage.work if work.spares]
    details = [f"{'; '.join(details)}; {spare}"] if details else []
    if shortage.preflight:
        details.append(f"it says: {shortage.preflight}")
        details.append("the rest of this plan shows what would happen without that check")
    elif shortage.stalls and any(work.group.control_plane and work.group.anywhere for work in shortage.work):
        details.append("while the control plane is stuck, eksctl's checks refuse any further upgrade")
    if not (shortage.stalls or shortage.preflight) and (growing := [w.title for w in shortage.work if w.create]):
        details.append(f"if {listed(growing)} should claim the last spare first, the replacement never starts")
    return details


def _need(work: Work) -> str:
    growth = min(work.create, work.spares)
    uses = {"to grow": growth, "to start a replacement on": work.spares - growth}
    return " and ".join(f"{number} {use}" for use, number in uses.items() if number)


def _help(shortage: Shortage) -> str:
    what, anywhere = shortage.wanted, shortage.work[0].group.anywhere
    if any(work.under_way for work in shortage.work):
        text = f"Register {what} as Hardware (in EKS Anywhere: {_REGISTER}), and the rollout goes on by itself."
        if any(work.group.control_plane and work.count == 1 for work in shortage.work):
            text += " Do not delete the old Machine: it holds the only copy of etcd."
    else:
        text = f"Add {what} {'to hardware.csv' if anywhere else 'as Hardware'} first."
    if work := next((work for work in shortage.work if work.can_do_without_surge), None):
        also = "" if work.group.control_plane else " and maxUnavailable: 1"
        field = format_path(work.group.strategy.field.path)
        typed = ", with type: RollingUpdate beside it" if anywhere and work.group.strategy.field.value is None else ""
        text += f" Or let an old machine go first: set maxSurge: 0{also} in {field}.rollingUpdate{typed}."
    return text


RULE = Rule("no-spare-hardware", "A rollout needs more hardware than is spare.", EXPLANATION, check)
