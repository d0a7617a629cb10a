"""The caches that the duties share. One exists only once a duty asks for it, so nothing else needs permission."""

from functools import cached_property, partial
from typing import Any, TypeVar

from bayplan.in_cluster import records
from bayplan.in_cluster.cache import Cache
from bayplan.in_cluster.records import DeploymentRecord, DocumentRecord, NodeRecord, PodRecord, ReplicaSetRecord
from bayplan.in_cluster.settings import Settings
from bayplan.kube.document import Document
from bayplan.live.client import Resource

R = TypeVar("R", bound=records.Record)

UNFINISHED = {"fieldSelector": "status.phase!=Succeeded,status.phase!=Failed"}
ENI_CONFIGS = Resource("crd.k8s.amazonaws.com/v1alpha1", "eniconfigs")
NODE_POOLS = Resource("karpenter.sh/v1", "nodepools")


class Caches:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.all: list[Cache[Any]] = []

    @property
    def listed(self) -> bool:
        return all(cache.listed for cache in self.all)

    @cached_property
    def pods(self) -> Cache[PodRecord]:
        """Pods of every namespace hold addresses."""
        namespaces = self.settings.namespaces if self.settings.pod_ip == "off" else ()
        return self._add(Cache(Resource.of("Pod"), records.read_pod, namespaces, UNFINISHED))

    @cached_property
    def nodes(self) -> Cache[NodeRecord]:
        return self._add(Cache(Resource.of("Node"), records.read_node))

    @cached_property
    def deployments(self) -> Cache[DeploymentRecord]:
        """A node autoscaler may run in any namespace."""
        namespaces = () if self.settings.looks_for_autoscaler else self.settings.namespaces
        return self._add(Cache(Resource.of("Deployment"), records.read_deployment, namespaces))

    @cached_property
    def replica_sets(self) -> Cache[ReplicaSetRecord]:
        resource = Resource.of("ReplicaSet")
        return self._add(Cache(resource, records.read_replica_set, self.settings.namespaces, metadata_only=True))

    @cached_property
    def hpas(self) -> Cache[DocumentRecord]:
        resource = Resource.of("HorizontalPodAutoscaler")
        read = partial(records.read_document, resource.api_version, "HorizontalPodAutoscaler")
        return self._add(Cache(resource, read, self.settings.namespaces))

    def custom(self, resource: Resource, kind: str) -> Cache[DocumentRecord]:
        return self._add(Cache(resource, partial(records.read_document, resource.api_version, kind), optional=True))

    def system_object(self, resource: Resource, kind: str, name: str) -> Cache[DocumentRecord]:
        """One object of kube-system. Asking by name lets RBAC grant just that one."""
        read = partial(records.read_document, resource.api_version, kind)
        query = {"fieldSelector": f"metadata.name={name}"}
        return self._add(Cache(resource, read, ["kube-system"], query, name=f"{resource.plural}/{name}"))

    def _add(self, cache: Cache[R]) -> Cache[R]:
        self.all.append(cache)
        return cache


def documents(*caches: Cache[DocumentRecord]) -> list[Document]:
    return [each.document for cache in caches for each in cache.all()]


def autoscaler_documents(deployments: Cache[DeploymentRecord]) -> list[Document]:
    return [each.autoscaler for each in deployments.where(records.is_autoscaler, True) if each.autoscaler]


def current_since(*caches: Cache[Any]) -> float | None:
    """Since when all of these have followed the server without a break."""
    times = [since for cache in caches if (since := cache.current_since) is not None]
    return max(times) if len(times) == len(caches) else None
