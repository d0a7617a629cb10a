"""Operators' workloads: a custom resource is translated, and the built-in controller that it is like takes over.

Such a workload's `document` is the translation, under the custom resource's kind and name. The custom resource itself
is in `cluster.objects`.
"""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import msgspec

from bayplan.cluster.budgets import BUDGET
from bayplan.cluster.memory import Slot
from bayplan.cluster.state import Cluster
from bayplan.cluster.translation import Translation
from bayplan.cluster.workloads import Workload
from bayplan.kube.coverage import Coverage
from bayplan.kube.document import Document, Source, decode_hook, without_nulls
from bayplan.kube.kinds import ObjectId
from bayplan.kube.meta import FieldPath, Json, Labels, value_at
from bayplan.kube.mismatch import explain_mismatch
from bayplan.kube.traits import Traits
from bayplan.kube.validation.basics import Invalid
from bayplan.kube.validation.objects import check_counts
from bayplan.kube.validation.workloads import check_workload
from bayplan.kube.workloads import WorkloadObject
from bayplan.simulation.adoption import from_document

Pods = Mapping[str, Labels]  # a workload's pods, by name


class Untranslatable(Exception):
    """Why a custom resource of a known kind cannot be simulated."""


class Operator:
    """One custom kind that makes pods. It is a platform's hook, and so has no state."""

    traits: Traits
    verbatim = False  # its pods' template is the custom resource's own, with nothing added
    reads_others = False  # other objects go into the translation

    def is_present(self, cluster: Cluster) -> bool:
        return cluster.objects.has(self.traits.kind)

    def translate(self, cluster: Cluster, custom: Document, pods: Pods) -> Translation:
        raise Untranslatable("its operator is not simulated")

    def owner_name(self, child: ObjectId, labels: Labels) -> str:
        """The custom resource that a pod with these labels belongs to, where the input lacks a link of the chain."""
        return ""

    def coverage(self, custom: Document) -> Coverage:
        """For the fields that it understands."""
        return {}


@runtime_checkable
class KindTeacher(Protocol):
    def operators(self, documents: Sequence[Document]) -> Iterable[Operator]:
        """Those that the input itself describes. They take the place of built-in ones."""


OPERATORS: Slot[Mapping[str, Operator]] = Slot()


def operator_of(cluster: Cluster, kind: str) -> Operator | None:
    """Only one that translates."""
    operator = cluster.platform_state.get(OPERATORS, {}).get(kind)
    return operator if operator and operator.traits.simulated else None


def as_workload(cluster: Cluster, custom: Document, translation: Translation, spec: Json) -> Workload:
    """`spec` is the translation's, or what live objects make of that."""
    source = custom.source and _TranslatedSource(custom.source, translation)
    data = _data(custom, translation, spec)
    document = Document(custom.api_version, data["kind"], _decoded(custom, translation, data), data, source)
    operator = cluster.platform_state[OPERATORS][custom.kind]
    workload = from_document(cluster.refs.of(custom.id), document, operator.traits)
    return dataclasses.replace(
        workload, translation=translation, partial_template=not operator.verbatim, sets=translation.sets
    )


def check(operator: Operator, custom: Document, translation: Translation) -> None:
    """Raises InputError at the custom resource's own field, if what the operator would make of it is invalid."""
    data = _data(custom, translation, translation.spec)
    kind = "StatefulSet" if operator.traits.identity else "DaemonSet" if operator.traits.per_node else "Deployment"
    try:
        check_workload(Document("apps/v1", kind, _decoded(custom, translation, data), data, None))
    except Invalid as invalid:
        raise custom.error(invalid.cause, translation.written_at(invalid.field) or ("spec",)) from None


def _data(custom: Document, translation: Translation, spec: Json) -> Json:
    head = {key: custom.data[key] for key in ("apiVersion", "kind", "metadata")}
    data: Json = without_nulls(head | {"spec": spec, "status": translation.status})
    return data


def _decoded(custom: Document, translation: Translation, data: Json) -> WorkloadObject:
    try:
        decoded = msgspec.convert(data, WorkloadObject, dec_hook=decode_hook)
        check_counts(decoded)
    except msgspec.ValidationError as error:
        field, cause = explain_mismatch(error, data, WorkloadObject)
    except Invalid as invalid:
        field, cause = invalid.field, invalid.cause
    else:
        return decoded
    raise custom.error(cause, translation.written_at(field) or ("spec",))


def carried(live: Any, old: Any, new: Any, key: str = "") -> Any:
    """What the operator made of the translation `old`, with the differences to `new` carried over."""
    if old == new:
        return live
    if key == "image" and new is None:  # a default that the operator had filled in
        return live
    if live == old or key == "resources":
        return new
    if isinstance(live, dict) and isinstance(new or {}, dict):
        old, new = old or {}, new or {}
        merged = {name: carried(live.get(name), old.get(name), new.get(name), name) for name in live | new}
        return {name: value for name, value in merged.items() if value is not None}
    if live and key in ("containers", "initContainers", "volumes", "volumeClaimTemplates"):
        return _carried_by_name(_by_name(live), _by_name(old), _by_name(new), key)
    return new


def _carried_by_name(live: Json, old: Json, new: Json, key: str) -> list[Json]:
    main = next(iter(old), None)
    if key == "containers" and main and main not in live and main in new:
        # The operator has its own name for the main container, which its resources give away.
        alike = (name for name in live if live[name].get("resources") == old[main].get("resources"))
        real = next(alike, next(iter(live)))
        old, new = ({real if name == main else name: item for name, item in each.items()} for each in (old, new))
    kept = (name for name in live | new if name in new or name not in old)
    items = (carried(live.get(name), old.get(name), new.get(name)) for name in kept)
    return [item for item in items if item]


def _by_name(items: list[Json] | None) -> Json:
    return {item.get("name") or value_at(item, ("metadata", "name")): item for item in items or ()}


def update_budgets(cluster: Cluster, old: Sequence[Json], new: Sequence[Json]) -> None:
    """Only what differs, since an operator may have been told to make none."""
    for data in old:
        if data not in new:
            cluster.objects.remove(Document.of(data))
    for data in new:
        if data not in old:
            cluster.objects.put(Document.of(data))


def budget(owner: Document, name: str, labels: Labels, min_available: int) -> Json:
    reference = {"apiVersion": owner.api_version, "kind": owner.data["kind"], "name": owner.name, "controller": True}
    metadata = {"name": name, "namespace": owner.namespace, "ownerReferences": [reference]}
    spec = {"minAvailable": min_available, "selector": {"matchLabels": labels}}
    return {"apiVersion": "policy/v1", "kind": BUDGET, "metadata": metadata, "spec": spec}


class _TranslatedSource(NamedTuple):
    """The custom resource's source, addressed by the fields of its translation."""

    written: Source
    translation: Translation

    @property
    def path(self) -> str:
        return self.written.path

    @property
    def name(self) -> str:
        return self.written.name

    def line(self, field: FieldPath = ()) -> int | None:
        return self.written.line(self.translation.written_at(field) or ())
