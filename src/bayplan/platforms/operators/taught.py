"""WorkloadKind objects, with which a user describes any other operator."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta, to_builtins

from bayplan.cluster.state import Cluster
from bayplan.cluster.translation import Translation
from bayplan.kube.coverage import SIMULATED, Coverage, fields
from bayplan.kube.document import Document
from bayplan.kube.kinds import qualified_kind
from bayplan.kube.meta import FieldPath, Json, Model, Object, value_at, with_value
from bayplan.kube.spelling import advice
from bayplan.kube.traits import traits_of
from bayplan.platforms.declaration import ApiKind, Declaration, Documents, custom_kinds
from bayplan.platforms.operators.workload_kind import FIELDS, WorkloadKind, custom_traits, path_of, spec_with
from bayplan.simulation.operators import Operator, Pods, Untranslatable

KIND = "WorkloadKind"
_PATH = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*")
_OWNER = "bayplan/owner"

Expression = Annotated[str, Meta(description="A JMESPath expression over the custom object.")]


class WorkloadKindSpec(Model, frozen=True, forbid_unknown_fields=True):
    group: Annotated[str, Meta(description="The custom kind's API group, without a version.")]
    kind: str
    like: Literal["StatefulSet", "Deployment", "DaemonSet"]
    plural: Annotated[str, Meta(description="For reading a live cluster, if the kind's plural is irregular.")] = ""
    replicas: Expression = ""
    template: Expression = ""
    resources: Expression = ""
    image: Expression = ""
    labels: Expression = ""
    node_selector: Expression = ""
    affinity: Expression = ""
    tolerations: Expression = ""
    topology_spread_constraints: Expression = ""
    priority_class_name: Expression = ""
    volume_claim_templates: Expression = ""
    restarts: Annotated[
        tuple[str, ...], Meta(description="Other fields, such as spec.version, that roll its pods.")
    ] = ()
    harmless: Annotated[tuple[str, ...], Meta(description="Fields that do nothing to its pods.")] = ()


class WorkloadKindObject(Object, frozen=True, kw_only=True):
    """Teaches bayplan a custom kind that makes pods."""

    spec: WorkloadKindSpec


class _Taught(WorkloadKind):
    def __init__(self, document: Document) -> None:
        spec = _checked(document)
        self.traits = custom_traits(traits_of(spec.like), f"{spec.kind}.{spec.group}")
        self.table = {name: text for name, text in to_builtins(spec).items() if name in FIELDS}
        self.restarts, self.harmless = (
            " ".join(path.removeprefix("spec.") for path in paths) for paths in (spec.restarts, spec.harmless)
        )
        self._document, self._compiled = document, {}
        for name, expression in self.table.items():
            self._compiled[expression] = _compile(document, name, expression)

    def defaults(self, custom: Document) -> Json:
        return spec_with({_OWNER: custom.name[:63]}, {"name": "main"})

    def read(self, custom: Document, expression: str) -> Any:
        try:
            return self._compiled[expression].search(custom.data)
        except (ValueError, TypeError) as error:
            name = next(name for name in self.table if self.table[name] == expression)
            raise self._document.error(f"it fails on {custom.ref}: {error}", ("spec", name)) from None

    def paths(self) -> dict[FieldPath, FieldPath]:
        """Only a plain path says where to make an edit."""
        return {FIELDS[name]: path_of(text) for name, text in self.table.items() if _PATH.fullmatch(text)}

    def translate(self, cluster: Cluster, custom: Document, pods: Pods) -> Translation:
        if custom.obj.metadata.uid and not custom.obj.metadata.namespace:
            raise Untranslatable("a WorkloadKind cannot describe a cluster-scoped kind")
        if "template" in self.table and not isinstance(self.read(custom, self.table["template"]), dict | None):
            raise self._document.error(f"it finds no pod template in {custom.ref}", ("spec", "template"))
        if custom.data.get("spec") and all(self.read(custom, text) is None for text in self.table.values()):
            cluster.note(custom.ref, f"estimate: WorkloadKind {self._document.name} finds none of its fields in it")
        translation, at = self.by_table(custom), ("template", "metadata", "labels")
        labels = value_at(translation.spec, at) or {}
        if isinstance(labels, dict):  # a whole template lacks the label that the selector asks for
            spec = with_value(translation.spec, at, labels | translation.spec["selector"]["matchLabels"])
            return dataclasses.replace(translation, spec=spec)
        return translation

    def coverage(self, custom: Document) -> Coverage:
        read = " ".join(path for text in self.table.values() for path in re.findall(r"\bspec(?:\.\w+)+", text))
        return {**super().coverage(custom), **fields(SIMULATED, read)}


def _checked(document: Document) -> WorkloadKindSpec:
    names, written = WorkloadKindSpec.__struct_encode_fields__, document.data.get("spec")
    if isinstance(written, dict):
        for key in written:
            if key not in names:
                raise document.error(f"unknown field; {advice(key, names)}", ("spec", key))
    spec = document.decode(WorkloadKindObject).spec
    if not re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)+", spec.group) or "." not in qualified_kind(f"{spec.group}/", ""):
        raise document.error("must be a custom API group without its version, such as example.com", ("spec", "group"))
    if not re.fullmatch(r"[A-Z][A-Za-z0-9]*", spec.kind):
        raise document.error("must be spelt as the objects' kind is, such as Cache", ("spec", "kind"))
    if not re.fullmatch(r"[a-z0-9]*", spec.plural):
        raise document.error("must be one word in lower case, such as caches", ("spec", "plural"))
    if not (spec.replicas or spec.template or spec.resources):
        raise document.error("needs replicas, resources or template", ("spec",))
    if spec.like == "DaemonSet" and spec.replicas:
        raise document.error("a kind that is like a DaemonSet has no replicas", ("spec", "replicas"))
    for name, paths in (("restarts", spec.restarts), ("harmless", spec.harmless)):
        for index, path in enumerate(paths):
            if not (path.startswith("spec.") and _PATH.fullmatch(path)):
                raise document.error("must be a plain path, such as spec.version", ("spec", name, index))
    return spec


def _compile(document: Document, name: str, expression: str) -> Any:
    import jmespath

    try:
        return jmespath.compile(expression)
    except (ValueError, RecursionError):
        cause = "is not a JMESPath expression; write one such as spec.size, with no leading dot or $"
        raise document.error(cause, ("spec", name)) from None


class WorkloadKinds:
    def is_present(self, cluster: Cluster) -> bool:
        return False

    def operators(self, documents: Sequence[Document]) -> Iterator[Operator]:
        described = {document.ref: document for document in documents if document.kind == KIND}
        teachers: dict[str, str] = {}
        for _, document in sorted(described.items()):
            operator = _Taught(document)
            if (other := teachers.setdefault(operator.traits.kind, document.name)) != document.name:
                raise document.error(f"WorkloadKind {other} describes the same kind", ("spec", "kind"))
            yield operator


def _kinds(documents: Documents) -> Iterator[ApiKind]:
    for spec in (_checked(document) for document in documents if document.kind == KIND):
        (kind,) = custom_kinds(spec.group, spec.kind)
        yield kind._replace(plural=spec.plural or kind.plural)


DECLARATION = Declaration("WorkloadKind", hooks=[WorkloadKinds()], find_kinds=_kinds)
