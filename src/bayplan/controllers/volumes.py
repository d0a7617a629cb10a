"""The volume controllers: make claims, and bind those that do not wait for a pod."""

from random import Random

import numpy as np
from msgspec.structs import replace

from bayplan.cluster.pods import PodClass
from bayplan.cluster.provisioning import provision, provisioning_nodes
from bayplan.cluster.state import Cluster
from bayplan.cluster.storage import CLAIM, UNKNOWN_VOLUME, claim_ref, is_reserved_for
from bayplan.cluster.translation import CLAIM_NAME
from bayplan.cluster.workloads import Refused, Workload
from bayplan.controllers import object_quota
from bayplan.kube.document import Document
from bayplan.kube.pod import PodSpec
from bayplan.kube.storage import Claim, ClaimSource, ClaimTemplate


def bind_claims(cluster: Cluster, rng: Random) -> None:
    for document in cluster.objects.all(CLAIM):
        _bind(cluster, document.ref, document.view(Claim), rng)


def ensure_claim(cluster: Cluster, namespace: str, name: str, template: ClaimTemplate, rng: Random) -> Refused | None:
    ref = claim_ref(namespace, name)
    if cluster.storage.claim(ref) or cluster.storage.volume(ref):
        return None
    claim = Claim(metadata=replace(template.metadata, name=name, namespace=namespace), spec=template.spec)
    data = {"apiVersion": "v1", "kind": CLAIM, "metadata": {"name": name, "namespace": namespace}}
    document = Document("v1", CLAIM, claim, data, None)
    if refused := object_quota.of_object(cluster, document):
        return refused
    cluster.objects.put(document)
    _bind(cluster, ref, claim, rng)
    return None


def claim_name(template: ClaimTemplate, pod_name: str) -> str:
    pattern = template.metadata.annotations.get(CLAIM_NAME)
    return pattern.replace("{pod}", pod_name) if pattern else f"{template.metadata.name}-{pod_name}"


def delete_claims(cluster: Cluster, workload: Workload, pod_name: str) -> None:
    for template in workload.spec.volume_claim_templates:
        ref = claim_ref(workload.namespace, claim_name(template, pod_name))
        cluster.storage.unbind(ref)
        if document := cluster.objects.get(CLAIM, ref):
            cluster.objects.remove(document)


def with_ephemeral_claims(spec: PodSpec, pod_name: str) -> PodSpec:
    """An ephemeral volume is a claim named after its pod."""
    named = (
        replace(v, persistent_volume_claim=ClaimSource(f"{pod_name}-{v.name}")) if v.ephemeral else v
        for v in spec.volumes
    )
    return replace(spec, volumes=tuple(named))


def create_ephemeral_claims(cluster: Cluster, cls: PodClass, rng: Random) -> None:
    for volume in cls.spec.volumes:
        if volume.ephemeral and (source := volume.persistent_volume_claim):
            ensure_claim(cluster, cls.namespace, source.claim_name, volume.ephemeral.volume_claim_template, rng)


def _bind(cluster: Cluster, ref: str, claim: Claim, rng: Random) -> None:
    storage = cluster.storage
    if storage.volume(ref) is not None:
        return
    offers, waits, storage_class = storage.offers(claim), storage.waits_for_pod(claim), storage.storage_class(claim)
    if offers and (not waits or is_reserved_for(offers[0], claim)):
        storage.bind(ref, offers[0])
    elif waits or claim.status.phase == "Pending":  # what the real provisioner has not managed, we should not assume
        return
    elif storage_class is not None:
        rows = np.flatnonzero(provisioning_nodes(cluster, storage_class)).tolist()
        if rows:
            storage.bind(ref, provision(cluster, claim, cluster.nodes[rng.choice(rows)]))
    elif "StorageClass" in cluster.unlisted and claim.class_name != "":
        storage.bind(ref, UNKNOWN_VOLUME)
