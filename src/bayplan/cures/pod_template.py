"""A workload's pod template as its author wrote it, which is what most cures edit."""

from dataclasses import dataclass, replace
from typing import Any

from bayplan.cluster.workloads import Workload
from bayplan.cures.cure import Case
from bayplan.edits import Edit, Operation, Remove, applied
from bayplan.kube.affinity import PREFERRED, REQUIRED
from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath, value_at

REQUIRED_NODES = ("affinity", "nodeAffinity", REQUIRED)
REQUIRED_TERMS = (*REQUIRED_NODES, "nodeSelectorTerms")
PREFERRED_NODES = ("affinity", "nodeAffinity", PREFERRED)


@dataclass(frozen=True)
class EditableTemplate:
    """Paths are a built-in kind's. For a custom resource, they are turned into its own."""

    workload: Workload
    document: Document

    def path(self, *field: str | int) -> FieldPath:
        """Of a field of the pod's spec."""
        return (*self.workload.pod_spec_field, *field)

    def get(self, *field: str | int) -> Any:
        return self.written(self.path(*field))

    def written(self, path: FieldPath) -> Any:
        translation = self.workload.translation
        if translation is None:
            return value_at(self.document.data, path)
        if own := translation.written_at(path):
            return value_at(self.document.data, own)
        holds_own = any(each[: len(path)] == path for each in translation.paths)
        return value_at({"spec": translation.spec}, path) if holds_own else None

    def edit(self, *operations: Operation) -> list[Edit]:
        """What a removal leaves empty goes too, so that no `nodeSelector: {}` stays behind.

        If the kind lacks one of the fields, the edit has no operations, and its candidate is not offered.
        """
        if translation := self.workload.translation:
            operations = tuple(replace(each, path=translation.written_at(each.path) or ()) for each in operations)
            if not all(each.path for each in operations):
                return [Edit(self.document, ())]
        done, data = list(operations), applied(self.document.data, operations)
        for path in (operation.path for operation in operations if isinstance(operation, Remove)):
            while value_at(data, path := path[:-1]) in ({}, []) and isinstance(path[-1], str):
                done.append(Remove(path))
                data = applied(data, done[-1:])
        return [Edit(self.document, tuple(done))]


def template_of(case: Case, workload: Workload | None = None) -> EditableTemplate | None:
    """By default, of the finding's own object. None if the input shows only its pods."""
    workload = workload or case.workload
    if workload is None:
        return None
    document = case.documents.get(("Pod", workload.ref)) or case.written(workload.document)
    return EditableTemplate(workload, document) if document else None
