"""A request to the API server, and whether a webhook's or a policy's rules select it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.controllers.validating.pod_object import pod_object
from bayplan.kube import cel
from bayplan.kube.admission import ResourceRule, Selecting
from bayplan.kube.document import Document
from bayplan.kube.kinds import regular_plural
from bayplan.kube.meta import Json, Labels
from bayplan.kube.selectors import compile_selector
from bayplan.kube.stored import as_stored

_SET_BY_SERVER = dict.fromkeys(("uid", "creationTimestamp", "generation", "managedFields"), cel.UNKNOWN)


@dataclass(frozen=True)
class Request:
    operation: str
    api_version: str
    kind: str
    namespace: str  # empty if the kind has none
    name: str
    labels: Labels
    build: Callable[[], Json | None]  # most requests are judged without the whole object
    old: Document | None = None
    subresource: str = ""

    @cached_property
    def object(self) -> Json | None:
        """None for a pod whose template the input does not show."""
        return self.build()

    @cached_property
    def old_object(self) -> Json | None:
        if self.old is None:
            return None
        stored = _stored(self.old)
        return _scale(stored, stored["spec"].get("replicas", 1)) if self.subresource else stored

    def meets(self, rules: Iterable[ResourceRule]) -> bool:
        return any(map(self._meets, rules))

    def is_selected(self, cluster: Cluster, by: Selecting) -> bool:
        namespaces, objects = compile_selector(by.namespace_selector), compile_selector(by.object_selector)
        if self.kind == "Namespace":
            if not namespaces.matches(self.labels | {"kubernetes.io/metadata.name": self.name}):
                return False
        elif not namespaces.matches(cluster.namespace_labels(self.namespace)):
            return False
        was_selected = self.old is not None and not self.subresource and objects.matches(self.old.obj.metadata.labels)
        return was_selected or objects.matches(self.labels)

    def cel_values(self, cluster: Cluster) -> Json:
        group, _, version = self.api_version.rpartition("/")
        kind = {"group": group, "version": version, "kind": self.kind}
        if self.subresource == "binding":
            kind["kind"] = "Binding"
        elif self.subresource:
            kind = {"group": "autoscaling", "version": "v1", "kind": "Scale"}
        resource = {"group": group, "version": version, "resource": regular_plural(self.kind)}
        request = {"operation": self.operation, "name": self.name, "namespace": self.namespace or self.name}
        request |= {"subResource": self.subresource, "requestSubResource": self.subresource}
        described = {"kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource}
        unknown = dict.fromkeys(("userInfo", "uid", "options"), cel.UNKNOWN)
        return {
            "object": _with_server_fields(self.object) or cel.UNKNOWN,
            "oldObject": _with_server_fields(self.old_object),
            "namespaceObject": _namespace_object(cluster, self.namespace),
            "request": {key: value for key, value in request.items() if value}
            | described
            | unknown
            | {"dryRun": False},
            "authorizer": cel.UNKNOWN,
        }

    def _meets(self, rule: ResourceRule) -> bool:
        group, _, version = self.api_version.rpartition("/")
        resources = (written.partition("/") for written in rule.resources)
        return (
            not {"*", self.operation}.isdisjoint(rule.operations)
            and not {"*", group}.isdisjoint(rule.api_groups)
            and not {"*", version}.isdisjoint(rule.api_versions)
            and any(
                name in ("*", regular_plural(self.kind)) and sub in ("*", self.subresource)
                for name, _, sub in resources
            )
            and rule.scope in ("*", "Namespaced" if self.namespace else "Cluster")
            and (not rule.resource_names or self.name in rule.resource_names)
        )


def to_create_pod(cluster: Cluster, workload: Workload, cls: PodClass) -> Request:
    name = workload.name if workload.traits.bare else f"{workload.name}-0" if workload.traits.identity else ""
    return Request("CREATE", "v1", "Pod", cls.namespace, name, cls.labels, lambda: pod_object(cluster, workload, cls))


def to_store(new: Document, old: Document | None) -> Request:
    operation, labels = "UPDATE" if old else "CREATE", new.obj.metadata.labels
    return Request(operation, new.api_version, new.kind, new.id.namespace, new.name, labels, lambda: _stored(new), old)


def to_scale(old: Document, replicas: int) -> Request:
    def build() -> Json:
        return _scale(_stored(old), replicas)

    return Request("UPDATE", old.api_version, old.kind, old.namespace, old.name, {}, build, old, "scale")


def _stored(document: Document) -> Json:
    data = as_stored(document.data)
    if document.kind == "Namespace":
        own = {"labels": document.obj.metadata.labels | {"kubernetes.io/metadata.name": document.name}}
        return data | {"metadata": data["metadata"] | own}
    return data | {"metadata": data["metadata"] | {"namespace": document.namespace}}


def _scale(owner: Json, replicas: int) -> Json:
    metadata = {key: owner["metadata"][key] for key in ("name", "namespace")}
    spec = {"replicas": replicas} if replicas else {}
    return {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata, "spec": spec}


def _with_server_fields(data: Json | None) -> Json | None:
    return data and data | {"metadata": _SET_BY_SERVER | data["metadata"], "status": cel.UNKNOWN}


def _namespace_object(cluster: Cluster, name: str) -> object:
    if not name:
        return None
    if document := cluster.objects.get("Namespace", f"namespace/{name}"):
        return _with_server_fields(_stored(document))
    return {"metadata": {"name": name, "labels": cel.UNKNOWN, "annotations": cel.UNKNOWN}}
