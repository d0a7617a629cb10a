"""Rules on `Pod`, run once for a template's pods."""

import dataclasses
from typing import Any

from msgspec.structs import fields, replace

from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused
from bayplan.controllers import limit_range
from bayplan.controllers.admission import with_classes
from bayplan.controllers.pod_defaults import with_defaults
from bayplan.controllers.validating.pod_object import as_admitted
from bayplan.kube.document import Document, InputError
from bayplan.kube.meta import Json
from bayplan.kube.pod import PodObject, PodSpec
from bayplan.platforms.kyverno.cel_mutation import Mutator
from bayplan.platforms.kyverno.errors import Unsupported
from bayplan.platforms.kyverno.objects import template_pod
from bayplan.platforms.kyverno.webhook import Denied, Webhook

_BY_NAME = ("containers", "init_containers", "volumes")


def mutate(cluster: Cluster, cls: PodClass) -> PodClass | Refused:
    webhook = Webhook(cluster)
    entries = webhook.rules("Pod", with_targets=False)
    in_cel = Mutator(webhook)
    if not (entries or in_cel.policies):
        return cls
    workload = cluster.workloads[cls.owner]
    try:
        written = template = template_pod(cluster, cls)
        # Kyverno patches a controller's template when that is applied, and there no default stands in the way of a
        # `+(key)`. A template in a dump has been through this already.
        live = workload.document is None or bool(workload.document.obj.metadata.uid)
        if not live or workload.id in cluster.last_applied:
            copied = [entry for entry in entries if entry.is_copied_to(workload.kind)]
            template = webhook.mutated(copied, written, quietly=True)
            template = in_cel.mutated_template(template, workload.kind)
            _typed(template)
        before, after = as_admitted(written, cls), webhook.mutated(entries, as_admitted(template, cls))
        after = in_cel.mutated(after, cls.owner)
        if after == before:
            return cls
        return _with_changes(cluster, dataclasses.replace(cls, manifest=after), _typed(before), _typed(after))
    except Unsupported as gap:
        cluster.note(cls.owner, f"Kyverno's rules are not simulated for {gap}")
        in_cel.note_unseen(cls, gap)
        return cls
    except Denied as denial:
        return Refused(str(denial), denial.document)
    except InputError as error:
        return Refused(f"a Kyverno policy makes it invalid: {error.cause.partition(': ')[2]}")


def _typed(pod: Json) -> PodObject:
    return Document.of(pod | {"apiVersion": "v1", "kind": "Pod"}).view(PodObject)


def _with_changes(cluster: Cluster, cls: PodClass, before: PodObject, after: PodObject) -> PodClass | Refused:
    """The class keeps what its controller and earlier admission gave it. The API server's own checks then run again."""
    changed = {
        field.name: _field(field.name, cls.spec, before.spec, after.spec)
        for field in fields(PodSpec)
        if getattr(before.spec, field.name) != getattr(after.spec, field.name)
    }
    spec = limit_range.with_range_defaults(cluster, cls.namespace, with_defaults(replace(cls.spec, **changed)))
    admitted = with_classes(cluster, cls.owner, spec)
    if isinstance(admitted, Refused):
        return admitted
    if "priority_class_name" in changed and after.spec.priority not in (None, admitted.priority):
        return Refused("a Kyverno policy changes its priorityClassName, and must then remove its priority too")
    metadata = after.metadata
    return dataclasses.replace(cls, spec=admitted, labels=metadata.labels, annotations=metadata.annotations)


def _field(name: str, own: PodSpec, before: PodSpec, after: PodSpec) -> Any:
    value = getattr(after, name)
    if name not in _BY_NAME:
        return value
    seen = {item.name for item in getattr(before, name) + value}
    return value + tuple(item for item in getattr(own, name) if item.name not in seen)
