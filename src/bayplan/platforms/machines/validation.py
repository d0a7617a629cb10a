"""A change before it is applied: refuse what upstream would, and say what cannot be judged."""

from bayplan.kube.document import Document
from bayplan.platforms.fields import Refusal, as_applied, spec_of
from bayplan.platforms.machines.anywhere import rules, upgrade
from bayplan.platforms.machines.anywhere.spec import Spec, specs
from bayplan.platforms.machines.cluster_api import review
from bayplan.platforms.machines.groups import read_groups
from bayplan.platforms.machines.model import Fleet
from bayplan.platforms.machines.objects import ANYWHERE, MachineObjects, is_relevant
from bayplan.platforms.machines.verdicts import doubt, refuse
from bayplan.simulation.log import Missing
from bayplan.simulation.run import Run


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
    dropped += review.judge(run, old, MachineObjects.of(cluster, plus=applied), applied, read_groups)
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
        elif refuse(run, _anywhere_refusals(was, spec)):
            dropped += spec.parts
        elif was:
            doubt(run, upgrade.unknowns(was, spec))
    return dropped


def _anywhere_refusals(old: Spec | None, new: Spec) -> list[Refusal]:
    changed = old is None or [spec_of(d).value for d in old.parts] != [spec_of(d).value for d in new.parts]
    refusals = [*rules.faults(new), *(rules.upgrade_faults(new) if changed else ())]
    return refusals or (list(upgrade.refusals(old, new)) if old else [])


def _already_runs(run: Run, fleet: Fleet | None, spec: Spec) -> bool:
    if fleet is None:
        return spec.self_managed and bool(run.cluster.nodes.rows)
    return any(key.cluster == spec.document.name and machines for key, machines in fleet.machines.items())
