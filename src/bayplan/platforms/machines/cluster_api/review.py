"""A change to Cluster API's objects: what is refused, and what cannot be judged."""

from collections.abc import Callable

from bayplan.kube.document import Document
from bayplan.platforms.fields import UnknownEffect, spec_of
from bayplan.platforms.machines.cluster_api import groups, rules
from bayplan.platforms.machines.cluster_api.topology import topologies
from bayplan.platforms.machines.model import Key, MachineGroupSpec
from bayplan.platforms.machines.objects import CAPI_CLUSTER, MachineObjects
from bayplan.platforms.machines.verdicts import doubt, refuse
from bayplan.results.words import listed
from bayplan.simulation.run import Run

Reader = Callable[[MachineObjects], dict[Key, MachineGroupSpec]]

_SAME_NAME = "editing a template changes no existing machine; to roll them, refer to a copy with a new name"
_OVERRULED = "a controller writes this object from its Cluster spec and will undo the edit, so it is not followed"


def judge(run: Run, old: MachineObjects, new: MachineObjects, applied: list[Document], read: Reader) -> list[Document]:
    """Returns the documents that are refused."""
    changed = [each for each in applied if _differs(old.get(each.kind, each.ref), each)]
    before, after = read(old), read(new)
    dropped = _judge_topologies(run, old, new, changed)
    for key, document in groups.group_documents(new).items():
        if document not in changed:
            continue
        if key not in after or after[key].count_field.document is not document:
            doubt(run, [UnknownEffect(spec_of(document), _OVERRULED)])
        elif live := old.get(document.kind, document.ref):
            before[key] = groups.group(old, groups.key_of(old, live), live)  # its key may have changed
    for key, group in after.items():
        document = group.count_field.document
        if group.anywhere or document in dropped:
            continue
        if document in changed and refuse(run, rules.refusals(before.get(key), group)):
            dropped.append(document)
        else:
            _account_for_group(run, before.get(key), group, changed)
    for document in changed:
        if live := old.get(document.kind, document.ref):
            _account_for_edit(run, new, live, document)
    return dropped


def _differs(live: Document | None, document: Document) -> bool:
    return live is None or spec_of(live).value != spec_of(document).value


def _account_for_edit(run: Run, objects: MachineObjects, old: Document, new: Document) -> None:
    if new.kind == CAPI_CLUSTER:
        doubt(run, rules.cluster_unknowns(old, new))
    elif new.kind.partition(".")[0].endswith("Template") and not topologies(objects):
        run.cluster.note(new.ref, _SAME_NAME)


def _account_for_group(run: Run, old: MachineGroupSpec | None, new: MachineGroupSpec, changed: list[Document]) -> None:
    document = new.count_field.document
    if old:
        doubt(run, rules.unknowns(old, new))
    if old and document.kind == CAPI_CLUSTER and document in changed and old.bounds != new.bounds:
        run.log.not_simulated(document.id, f"the autoscaler's new bounds for {new.name} are not passed on to it")
    _account_for_templates(run, old, new, changed)


def _judge_topologies(run: Run, old: MachineObjects, new: MachineObjects, changed: list[Document]) -> list[Document]:
    dropped, before = [], topologies(old)
    for name, topology in topologies(new).items():
        if topology.document not in changed:
            continue
        if refuse(run, rules.topology_refusals(before.get(name), topology)):
            dropped.append(topology.document)
        elif name in before:
            doubt(run, rules.topology_unknowns(before[name], topology))
    return dropped


def _account_for_templates(
    run: Run, old: MachineGroupSpec | None, new: MachineGroupSpec, changed: list[Document]
) -> None:
    """A change is not simulated if it makes machines from something else that is left out."""
    was = {(field.path[-1], repr(field.value)): field for field in old.unread} if old else {}
    now = {(field.path[-1], repr(field.value)): field for field in new.unread}
    unread = [field for key, field in (was | now).items() if key not in was or key not in now]
    missing = set(new.missing).symmetric_difference(old.missing if old else ())
    document = new.count_field.document
    if document.kind != CAPI_CLUSTER:  # only a topology rolls for what a template holds
        missing &= set(new.missing)
    if not (changed and (unread or missing)):
        return
    reason = f"{listed(map(str, unread))} may bear on the nodes of {new.name}"
    if missing:
        reason = f"{new.name} is made from {listed(sorted(missing))}, which the input lacks"
    blamed = [each for each in (document, *(field.document for field in unread)) if each in changed] or changed
    run.log.not_simulated(blamed[0].id, reason)
