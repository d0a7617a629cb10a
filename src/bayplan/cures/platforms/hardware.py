"""A rollout with no machine to start on: add hardware, or let an old machine go first."""

from collections.abc import Iterator

from bayplan.cures.cure import Candidate, Case, Cure, Loss, Snippet
from bayplan.edits import Edit, Set
from bayplan.findings.machines import no_spare_hardware
from bayplan.kube.change import Change
from bayplan.kube.document import Document
from bayplan.platforms.machines.hardware import ROW
from bayplan.platforms.machines.records import Shortage, Work
from bayplan.results.words import count, listed

_COLUMNS = "hostname,mac,ip_address,netmask,gateway,nameservers,disk,labels"


def propose(case: Case) -> Iterator[Candidate]:
    for shortage in case.context.log.of(Shortage):
        if shortage.work[0].group.ref == case.finding.object:
            yield from _without_surge(case, shortage)
            yield _more_hardware(shortage)


def _without_surge(case: Case, shortage: Shortage) -> Iterator[Candidate]:
    """Workers first: the control plane goes below strength only if they cannot free enough."""
    able = sorted((work for work in shortage.work if work.can_do_without_surge), key=lambda w: w.group.control_plane)
    edits = {work.title: edit for work in able if (edit := _surge_edit(case, work))}
    chosen: list[Work] = []
    for work in (work for work in able if work.title in edits):
        chosen.append(work)
        candidate = Candidate(
            name="no-surge",
            summary=f"set maxSurge to 0 for {listed(each.title for each in chosen)}, so that an old machine goes first",
            loss=Loss.LOOSER,
            cost="; ".join(map(_weakening, chosen)),
            edits=[edits[each.title] for each in chosen],
        )
        if len(chosen) == len(edits) or case.works(candidate):
            yield candidate
            return


def _surge_edit(case: Case, work: Work) -> Edit | None:
    held, field = work.group.strategy.field
    document = case.written(held)
    if document is None:
        return None
    operations = [Set((*field, "type"), "RollingUpdate"), Set((*field, "rollingUpdate", "maxSurge"), 0)]
    if not work.group.control_plane:
        operations.append(Set((*field, "rollingUpdate", "maxUnavailable"), 1))
    return Edit(document, tuple(operations))


def _weakening(work: Work) -> str:
    if work.group.control_plane:
        spare = "no further failure" if work.count < 5 else "one failure fewer"
        return f"etcd runs on {work.count - 1} of {work.count} members meanwhile, and can bear {spare}"
    return f"{work.title} runs on {work.count - 1} of {count(work.count, 'machine')} meanwhile"


def _more_hardware(shortage: Shortage) -> Candidate:
    """The rows are blanks to fill in. Nothing is copied from the user's, which hold BMC passwords."""
    names = [f"new-{shortage.work[0].group.name}-{number + 1}" for number in range(shortage.missing)]
    row = {"apiVersion": "bayplan/v1", "kind": ROW, "spec": {"labels": shortage.affinity.labels}}
    rows = [Document.of(row | {"metadata": {"name": name}}) for name in names]
    blank = f"HOSTNAME,MAC,IP,NETMASK,GATEWAY,NAMESERVER,DISK,{shortage.label_column}\n"
    snippet = Snippet("in hardware.csv, with the BMC columns if you use them", f"{_COLUMNS}\n{blank * len(names)}")
    replaces = any(work.replace for work in shortage.work)
    return Candidate(
        name="add-hardware",
        summary=f"add {shortage.wanted}",
        loss=Loss.NONE,
        cost="the last machine to be replaced is spare afterwards" if replaces else "",
        offer="advice",
        snippets=[snippet] if shortage.work[0].group.anywhere else [],
        meanwhile=Change(apply=rows),
    )


CURE = Cure((no_spare_hardware.RULE,), propose)
