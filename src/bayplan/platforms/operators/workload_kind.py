"""An operator that a table describes: where its custom resource has each field of a built-in workload."""

from collections.abc import Mapping
from typing import Any

from bayplan.cluster.state import Cluster
from bayplan.cluster.translation import Translation
from bayplan.kube.coverage import NONE, SIMULATED, Coverage, fields
from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath, Json, Labels, value_at, with_value
from bayplan.kube.traits import Traits
from bayplan.platforms.declaration import Kept
from bayplan.simulation.operators import Operator, Pods

_POD = ("spec", "template", "spec")
# The fields that a table may name, and where a built-in workload has them. A later one overrides an earlier.
FIELDS: dict[str, FieldPath] = {
    **{
        name: ("spec", name) for name in ("replicas", "template", "selector", "minReadySeconds", "volumeClaimTemplates")
    },
    **{name: ("spec", "template", "metadata", name) for name in ("labels", "annotations")},
    **{name: (*_POD, "containers", 0, name) for name in ("resources", "image")},
    **{
        name: (*_POD, name)
        for name in (
            *("nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "priorityClassName"),
            *("runtimeClassName", "schedulerName", "hostNetwork", "initContainers", "volumes"),
        )
    },
}
# What a snapshot keeps, wherever an operator has it.
PLACEMENT = Kept(
    trees={"resources", "nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "selector"},
    strings={"priorityClassName", "runtimeClassName", "schedulerName", "image", "maxSurge", "maxUnavailable"},
    pod_specs={"template", "containers", "initContainers", "volumes", "volumeClaimTemplates", "volumeClaimTemplate"},
)


def keeping(*strings: str) -> Kept:
    return PLACEMENT._replace(strings={*PLACEMENT.strings, *strings})


def under_spec(names: str) -> dict[str, str]:
    """For the fields that a custom resource has under their usual names."""
    return {name: f"spec.{name}" for name in names.split()}


def path_of(dotted: str) -> FieldPath:
    return tuple(dotted.split("."))


class WorkloadKind(Operator):
    """The lists of fields are dotted paths under `spec`, separated by spaces. Any field in none is not understood."""

    table: Mapping[str, str]  # by key of `FIELDS`, a dotted path in the custom resource
    restarts = ""  # a change to one replaces the pods
    handled = ""  # `translate` reads these itself
    harmless = ""  # they do nothing to pods; * stands for any text

    def defaults(self, custom: Document) -> Json:
        """The spec that the operator makes of an empty custom resource. Live pods or their owner overrule it."""
        return {}

    def read(self, custom: Document, expression: str) -> Any:
        return value_at(custom.data, path_of(expression))

    def paths(self) -> dict[FieldPath, FieldPath]:
        return {FIELDS[name]: path_of(expression) for name, expression in self.table.items()}

    def translate(self, cluster: Cluster, custom: Document, pods: Pods) -> Translation:
        return self.by_table(custom)

    def by_table(self, custom: Document) -> Translation:
        data = {"spec": self.defaults(custom)}
        for name, path in FIELDS.items():
            value = self.read(custom, self.table[name]) if name in self.table else None
            if name == "labels" and isinstance(value, dict):
                value = value | (value_at(data, path) or {})
            if value not in (None, "", {}, []):
                data = with_value(data, path, value)
        settings = {name: value_at(custom.data, ("spec", *path_of(name))) for name in self.restarts.split()}
        return Translation(data["spec"], self.paths(), settings=settings)

    def coverage(self, custom: Document) -> Coverage:
        tabled = {".".join(map(str, path)): SIMULATED for path in self.paths().values()}
        read = fields(SIMULATED, f"{self.restarts} {self.handled}", under="spec")
        return fields(NONE, self.harmless, under="spec") | tabled | read


def custom_traits(like: Traits, kind: str, *, owns_pods: bool = False) -> Traits:
    """`owns_pods`: no ReplicaSet or StatefulSet stands between it and them."""
    return like._replace(kind=kind, spreads=not owns_pods)


def spec_with(labels: Labels, *containers: Json, **more: Any) -> Json:
    """A workload's spec, for `defaults`."""
    template = {
        "metadata": {"labels": labels},
        "spec": {"containers": list(containers)},
    }
    return {"selector": {"matchLabels": labels}, "template": template, **more}


def claim_template(name: str, size: str, storage_class: str | None, **metadata: object) -> Json:
    resources = {"requests": {"storage": size or "1Gi"}}
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": storage_class, "resources": resources}
    return {"metadata": {"name": name, **metadata}, "spec": spec}
