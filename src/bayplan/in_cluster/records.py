"""The little that the controller keeps of each object."""

from collections.abc import Iterable
from sys import intern
from typing import Any

import msgspec
from msgspec.structs import replace

from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.in_cluster.work_queue import Key
from bayplan.in_cluster.writer import Subject
from bayplan.kube.affinity import PreferredNodeTerm
from bayplan.kube.document import Document, decode_hook
from bayplan.kube.meta import Condition, Labels, Model
from bayplan.kube.node import Node, NodeStatus
from bayplan.kube.pod import DELETION_COST, PodSpec
from bayplan.kube.resources import pod_requests
from bayplan.kube.traits import DEPLOYMENT
from bayplan.kube.workloads import WorkloadObject
from bayplan.platforms.autoscalers import has_node_autoscaler
from bayplan.platforms.pod_ip.rules import Share, share_of
from bayplan.platforms.replicas import owners
from bayplan.platforms.replicas.proportional import REPLICAS
from bayplan.platforms.replicas.scale_in import SCALE_IN, WRITTEN_COST

Raw = bytes | msgspec.Raw


class _Owner(Model, frozen=True):
    kind: str
    name: str
    uid: str
    controller: bool = False


class _Manager(Model, frozen=True):
    manager: str = ""
    subresource: str = ""
    fields_v1: dict[str, Any] = {}


class _Meta(Model, frozen=True):
    name: str
    uid: str
    resource_version: str
    namespace: str = ""
    annotations: Labels = {}
    owner_references: tuple[_Owner, ...] = ()
    deletion_timestamp: str | None = None

    def identity(self) -> tuple[Key, str, str]:
        return (intern(self.namespace), self.name), self.uid, self.resource_version

    def owner(self, kind: str) -> Key | None:
        names = (each.name for each in self.owner_references if each.controller and each.kind == kind)
        return next(((intern(self.namespace), intern(name)) for name in names), None)

    def only(self, *keys: str) -> Labels:
        return {key: self.annotations[key] for key in keys if key in self.annotations}


class _Object(Model, frozen=True):
    metadata: _Meta


class _Pod(_Object, frozen=True):
    spec: PodSpec


class Record(msgspec.Struct, frozen=True, gc=False):
    key: Key
    uid: str
    version: str


class PodRecord(Record, frozen=True):
    node: str
    replica_set: Key | None
    costs: Labels  # the deletion cost, and our copy of it
    annotated: bool  # whether it has any annotations at all
    terminating: bool
    share: Share


class ReplicaSetRecord(Record, frozen=True):
    deployment: Key | None


class DeploymentRecord(Record, frozen=True):
    annotations: Labels  # bayplan's own
    terms: tuple[PreferredNodeTerm, ...]
    replicas: int
    generation: int
    set_by: tuple[str, ...]  # the field managers that hold the count
    scaled_by: tuple[str, ...]  # those of them that came through the scale subresource
    autoscaler: Document | None  # all of it, if it runs an autoscaler of nodes or of replicas

    @property
    def subject(self) -> Subject:
        return Subject("apps/v1", "Deployment", self.key, self.uid)


class NodeRecord(Record, frozen=True):
    node: Node  # without what changes by the minute, so that records compare equal


class DocumentRecord(Record, frozen=True):
    document: Document


_decode_object = msgspec.json.Decoder(_Object).decode
_decode_pod = msgspec.json.Decoder(_Pod, dec_hook=decode_hook).decode
_decode_node = msgspec.json.Decoder(Node, dec_hook=decode_hook).decode


def read_pod(raw: Raw) -> PodRecord:
    pod = _decode_pod(raw)
    meta, spec = pod.metadata, pod.spec
    return PodRecord(
        *meta.identity(),
        node=intern(spec.node_name),
        replica_set=meta.owner("ReplicaSet"),
        costs=meta.only(DELETION_COST, WRITTEN_COST),
        annotated=bool(meta.annotations),
        terminating=meta.deletion_timestamp is not None,
        share=share_of(spec, pod_requests(spec)),
    )


def read_replica_set(raw: Raw) -> ReplicaSetRecord:
    meta = _decode_object(raw).metadata
    return ReplicaSetRecord(*meta.identity(), deployment=meta.owner("Deployment"))


def read_deployment(raw: Raw) -> DeploymentRecord:
    meta, document = _decode_object(raw).metadata, document_of(raw, "apps/v1", "Deployment")
    spec, alone = document.view(WorkloadObject).spec, cluster_of([document])
    managers = msgspec.convert(document.data["metadata"].get("managedFields", ()), tuple[_Manager, ...])
    holders = [each for each in managers if "f:replicas" in each.fields_v1.get("f:spec", ())]
    return DeploymentRecord(
        *meta.identity(),
        annotations=meta.only(SCALE_IN, REPLICAS) if meta.deletion_timestamp is None else {},
        terms=spec.template.spec.affinity.node_affinity.preferred,
        replicas=spec.replicas,
        generation=document.data["metadata"].get("generation", 0),
        set_by=tuple(each.manager for each in holders),
        scaled_by=tuple(each.manager for each in holders if each.subresource == "scale"),
        autoscaler=document if has_node_autoscaler(alone) or any(owners.autoscalers(alone)) else None,
    )


def read_node(raw: Raw) -> NodeRecord:
    node = _decode_node(raw)
    status = NodeStatus(node.status.capacity, node.status.allocatable, (Condition("Ready", node.readiness),))
    return NodeRecord(*_decode_object(raw).metadata.identity(), node=replace(node, status=status))


def read_document(api_version: str, kind: str, raw: Raw) -> DocumentRecord:
    return DocumentRecord(*_decode_object(raw).metadata.identity(), document=document_of(raw, api_version, kind))


def document_of(raw: Raw, api_version: str, kind: str) -> Document:
    """The items of a list do not say what they are."""
    return Document.of(msgspec.json.decode(raw) | {"apiVersion": api_version, "kind": kind})


def cluster_of(documents: Iterable[Document]) -> Cluster:
    """A cluster of just these objects, with no pods, to put the questions to that plans ask of a whole one."""
    cluster = Cluster()
    for each in documents:
        if isinstance(each.obj, WorkloadObject):
            cluster.workloads[each.ref] = Workload(each.ref, DEPLOYMENT, each.namespace, each.name, each.obj.spec, each)
        else:
            cluster.objects.put(each)
    return cluster


# What records are indexed by.


def node_of(pod: PodRecord) -> str | None:
    return pod.node or None


def replica_set_of(pod: PodRecord) -> Key | None:
    return pod.replica_set


def deployment_of(replica_set: ReplicaSetRecord) -> Key | None:
    return replica_set.deployment


def is_autoscaler(deployment: DeploymentRecord) -> bool | None:
    return True if deployment.autoscaler else None
