"""How many replicas can be placed: the cluster is read, and simulated as in a plan."""

import gc
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import msgspec

from bayplan.in_cluster.caches import ENI_CONFIGS, NODE_POOLS, UNFINISHED
from bayplan.in_cluster.records import document_of
from bayplan.kube.document import Document, decode_hook
from bayplan.kube.kinds import KINDS, WORKLOAD_KINDS
from bayplan.live.client import Client, Query, Resource
from bayplan.live.errors import ApiError
from bayplan.platforms import HOOKS
from bayplan.simulation.gaps import note_step
from bayplan.simulation.loading import load
from bayplan.simulation.what_if import WhatIfScaled

# The chart grants exactly these.
_BUILT_IN = (
    *("Namespace", "Node", "Pod", *WORKLOAD_KINDS, "LimitRange", "ResourceQuota", "PriorityClass", "RuntimeClass"),
    *("PersistentVolume", "PersistentVolumeClaim", "StorageClass", "CSINode", "CSIDriver"),
)
_CUSTOM = {
    "ENIConfig": ENI_CONFIGS,
    "NodePool": NODE_POOLS,
    "SecurityGroupPolicy": Resource("vpcresources.k8s.aws/v1beta1", "securitygrouppolicies"),
}
_CONFIG_MAPS = ("amazon-vpc-cni", "cluster-autoscaler-status")


class Headroom(NamedTuple):
    replicas: int
    doubts: tuple[str, ...] = ()  # what is not modelled about the workload


def room_for(client: Client, ref: str, wanted: int) -> Headroom:
    """Growth is rare, so the cluster is read when needed and not kept in memory."""
    try:
        return _trial(client, ref, wanted)
    finally:
        gc.collect()  # a simulation is full of cycles, so trials would otherwise pile up their copies of the cluster


def _trial(client: Client, ref: str, wanted: int) -> Headroom:
    cluster = load(_read(client), HOOKS)
    cluster.unlisted = frozenset()  # a kind with no objects was asked for all the same
    if ref not in cluster.workloads:
        return Headroom(0)
    trial = WhatIfScaled(cluster, HOOKS, ref)
    trial.start()
    trial.settle()
    replicas = trial.grow(wanted)
    note_step(trial.cluster, HOOKS, trial.log)
    return Headroom(replicas, tuple(reason for about, reason in trial.cluster.not_modelled if about == ref))


def _read(client: Client) -> Iterator[Document]:
    def items(resource: Resource, kind: str, namespace: str = "", query: Query | None = None) -> list[Document]:
        return client.list(resource.path(namespace), partial(_document, resource.api_version, kind), query).items

    for kind in _BUILT_IN:
        yield from items(Resource.of(kind), kind, query=UNFINISHED if kind == "Pod" else None)
    for name in _CONFIG_MAPS:
        yield from items(
            Resource("v1", "configmaps"), "ConfigMap", "kube-system", {"fieldSelector": f"metadata.name={name}"}
        )
    for kind, resource in _CUSTOM.items():
        try:
            yield from items(resource, kind)
        except ApiError as error:
            if error.status != 404:
                raise


def _document(api_version: str, kind: str, raw: msgspec.Raw) -> Document:
    """Pods are most of a cluster, and stay as JSON, which takes a tenth of the memory."""
    if kind != "Pod":
        return document_of(raw, api_version, kind)
    return Document(api_version, kind, msgspec.json.decode(raw, type=KINDS[kind].type, dec_hook=decode_hook), raw, None)
