"""What an operator's workload becomes when its custom resource changes."""

import dataclasses
from typing import Any

from bayplan.cluster.translation import RESTARTED
from bayplan.cluster.workloads import Workload
from bayplan.kube.defaults import canonical_template
from bayplan.kube.document import Document
from bayplan.kube.meta import Json, with_value
from bayplan.simulation import operators
from bayplan.simulation.adoption import template_of
from bayplan.simulation.operators import Operator, Untranslatable
from bayplan.simulation.run import Run


def translated(run: Run, operator: Operator, custom: Document, old: Workload | None) -> Workload | None:
    """Without its revisions. None if it stays as it is."""
    cluster = run.cluster
    pods = {pod.name: pod.cls.labels for pod in cluster.pods.of(old.ref)} if old else {}
    try:
        translation, was = operator.translate(cluster, custom, pods), old.translation if old else None
    except Untranslatable as error:
        if custom.id in run.log.diffs:
            run.log.not_simulated(custom.id, str(error))
        return None
    if translation == was and custom.id not in run.log.diffs:
        return None
    if not was or translation.spec != was.spec:
        operators.check(operator, custom, translation)
    operators.update_budgets(cluster, was.budgets if was else (), translation.budgets)
    if not (old and old.document and was):
        return operators.as_workload(cluster, custom, translation, translation.spec)
    spec = operators.carried(old.document.data["spec"], was.spec, translation.spec)
    spec = spec | {"replicas": translation.spec.get("replicas", old.spec.replicas)}
    diff = run.log.diffs.get(custom.id)
    if was.settings is None:
        cluster.note(old.ref, "estimate: only what it made is in the input, so the manifest was compared with that")
    elif _differs(was.settings, translation.settings, dropped_counts=bool(diff and not diff.has_defaults)):
        spec = _stamped(run, spec)
    new = operators.as_workload(cluster, custom, translation, spec)
    return dataclasses.replace(new, sets=new.sets or old.sets)


def restarted(run: Run, workload: Workload) -> Workload:
    assert workload.document is not None
    assert workload.translation is not None
    custom = run.cluster.objects.get(workload.kind, workload.id.ref) or workload.document
    spec = _stamped(run, workload.document.data["spec"])
    new = operators.as_workload(run.cluster, custom, workload.translation, spec)
    return dataclasses.replace(new, sets=workload.sets)


def updated_in_place(old: Workload, new: Workload) -> Workload:
    """If the pods can take the new template where they are, they count as made from it."""
    if not (new.translation and new.translation.in_place and old.document and new.document and old.newest):
        return new
    if old.spec.template.metadata.annotations.get(RESTARTED) != new.spec.template.metadata.annotations.get(RESTARTED):
        return new
    if _fixed_part(template_of(old.document)) != _fixed_part(template_of(new.document)):
        return new
    updated = dataclasses.replace(old.newest, digest=new.digest, template=new.spec.template)
    return dataclasses.replace(new, revisions=tuple(updated if each is old.newest else each for each in old.revisions))


def _fixed_part(template: Json) -> Json:
    spec: Json = canonical_template(template)["spec"]
    return spec | {"containers": [each | {"image": ""} for each in spec.get("containers", ())]}


def _stamped(run: Run, spec: Json) -> Json:
    stamped: Json = with_value(spec, ("template", "metadata", "annotations", RESTARTED), f"{run.cluster.now:.0f}")
    return stamped


def _differs(old: Any, new: Any, *, dropped_counts: bool) -> bool:
    """What a manifest lacks of an object that a server wrote is most likely a default."""
    if isinstance(old, dict) and isinstance(new, dict):
        return any(_differs(old.get(key), new.get(key), dropped_counts=dropped_counts) for key in old | new)
    return old != new and (new is not None or dropped_counts)
