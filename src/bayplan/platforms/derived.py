"""Objects that bayplan makes from part of a user's object, such as a NodeGroup from a provisioner's file."""

from collections.abc import Mapping
from dataclasses import dataclass

from bayplan.inputs.entry import Nested
from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath, Json

Origins = Mapping[FieldPath, FieldPath]  # for fields of the new object, the user's that set them, below `at`


@dataclass(frozen=True)
class _DerivedSource(Nested):
    origins: Origins

    def line(self, field: FieldPath = ()) -> int | None:
        for size in range(len(field), 0, -1):
            if field[:size] in self.origins:
                return self.parent.line(self.prefix + self.origins[field[:size]] + field[size:])
        return self.parent.line(self.prefix)


def derive(written: Document, data: Json, at: FieldPath, origins: Origins | None = None) -> Document:
    """Errors and findings about the new object point at the part of `written` that it was made from."""
    return Document.of(data, written.source and _DerivedSource(written.source, at, origins or {}))


def node_group_data(name: str, spec: Json, **metadata: object) -> Json:
    return {"apiVersion": "bayplan/v1", "kind": "NodeGroup", "metadata": {"name": name, **metadata}, "spec": spec}
