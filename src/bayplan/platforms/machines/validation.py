"""A change before it is applied: refuse what upstream would, and say what cannot be judged."""

from collections.abc import Iterable

from bayplan.kube.document import Document
from bayplan.platforms.fields import Refusal, UnknownEffect, as_applied, spec_of
from bayplan.platforms.machines.anywhere import rules, upgrade
from bayplan.platforms.machines.anywhere.spec import Spec, specs
from bayplan.platforms.machines.cluster_api import groups as cluster_api
from bayplan.platforms.machines.cluster_api import rules as cluster_api_rules
from bayplan.platforms.machines.cluster_api.topology import topologies
from bayplan.platforms.machines.groups import read_groups
from bayplan.platforms.machines.model import Fleet, MachineGroupSpec
from bayplan.platforms.machines.objects import ANYWHERE, CAPI_CLUSTER, MachineObjects, is_relevant
from bayplan.results.words import listed
from bayplan.simulation.log import Missing
from bayplan.simulation.run import Run

_SAME_NAME = "editing a template changes no existing machine; to roll them, refer to a copy with a new name"
_OVERRULED = "a controller writes this object from its Cluster spec and will undo the edit, so it is not followed"


def judge(run: Run, fleet: Fleet | None, documents: list[Document]) -> list[Document]:
    cluster = run.cluster
    documents = [
        upgrade.with_defaults(d, cluster.objects.get(d.kind, d.ref)) if d.kind.endswith(ANYWHERE) else d
        for d in documents
    ]
    applied = [as_applied(cluster, document) for document in documents if is_relevant(document.kind)]
    old, new = MachineObjects.of(cluster), MachineObjects.of(cluster, plus=applied)
    dropped = _judge_anywhere(run, fleet, old, new, applied)
    applied = [document for document in applied if document not in dropped]
    dropped += _judge_cluster_api(run, old, MachineObjects.of(cluster, plus=applied), applied)
    refused = {(document.kind, document.ref) for document in dropped}
    return [document for document in documents if (document.kind, document.ref) not in refused]


def _judge_anywhere(
    run: Run, fleet: Fleet | None, old: MachineObjects, new: MachineObjects, applied: list[Document]
) -> list[Document]:
    """eksctl checks the whole file before it applies any of it."""
    dropped, before = [], specs(old)
    edited = [spec for spec in specs(new).values() if any(part in applied for part in spec.parts)]
    for spec in edited:
        was = before.get(spec.document.name) or upgrade.renamed_from(before.values(), spec)
        if was is None and _already_runs(run, fleet, spec):
            message = f"the input does not have the current spec of {spec.document.name}, so what changes is unknown"
            run.log.records.append(Missing(spec.document.ref, message, "Add the spec as it is now with -c."))
            dropped += spec.parts
        elif _refuse(run, _anywhere_refusals(was, spec)):
            dropped += spec.parts
        elif was:
            _doubt(run, upgrade.unknowns(was, spec))
    return dropped


def _anywhere_refusals(old: Spec | None, new: Spec) -> list[Refusal]:
    changed = old is None or [spec_of(d).value for d in old.parts] != [spec_of(d).value for d in new.parts]
    refusals = [*rules.faults(new), *(rules.upgrade_faults(new) if changed else ())]
    return refusals or (list(upgrade.refusals(old, new)) if old else [])


def _already_runs(run: Run, fleet: Fleet | None, spec: Spec) -> bool:
    if fleet is None:
        return spec.self_managed and bool(run.cluster.nodes.rows)
    return any(key.cluster == spec.document.name and machines for key, machines in fleet.machines.items())


def _judge_cluster_api(run: Run, old: MachineObjects, new: MachineObjects, applied: list[Document]) -> list[Document]:
    changed = [
        d for d in applied if (live := old.get(d.kind, d.ref)) is None or spec_of(live).value != spec_of(d).value
    ]
    before, after = read_groups(old), read_groups(new)
    dropped = _judge_topologies(run, old, new, changed)
    for key, document in cluster_api.group_documents(new).items():
        if document not in changed:
            continue
        if key not in after or after[key].count_field.document is not document:
            _doubt(run, [UnknownEffect(spec_of(document), _OVERRULED)])
        elif live := old.get(document.kind, document.ref):
            before[key] = cluster_api.group(old, cluster_api.key_of(old, live), live)  # its key may have changed
    for key, group in after.items():
        document = group.count_field.document
        if group.anywhere or document in dropped:
            continue
        if document in changed and _refuse(run, cluster_api_rules.refusals(before.get(key), group)):
            dropped.append(document)
            continue
        if key in before:
            _doubt(run, cluster_api_rules.unknowns(before[key], group))
        _account_for_templates(run, before.get(key), group, changed)
    if not topologies(new):
        for document in changed:
            if document.kind.partition(".")[0].endswith("Template") and old.get(document.kind, document.ref):
                run.cluster.note(document.ref, _SAME_NAME)
    return dropped


def _judge_topologies(run: Run, old: MachineObjects, new: MachineObjects, changed: list[Document]) -> list[Document]:
    dropped, before = [], topologies(old)
    for name, topology in topologies(new).items():
        if topology.document not in changed:
            continue
        if _refuse(run, cluster_api_rules.topology_refusals(before.get(name), topology)):
            dropped.append(topology.document)
        elif name in before:
            _doubt(run, cluster_api_rules.topology_unknowns(before[name], topology))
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


def _refuse(run: Run, refusals: Iterable[Refusal]) -> bool:
    found = dict.fromkeys(refusals)
    for field, reason in found:
        run.log.refuse(field.document, field.path, reason)
    return bool(found)


def _doubt(run: Run, unknowns: Iterable[UnknownEffect]) -> None:
    run.log.records += dict.fromkeys(unknowns)
