"""VolumeBinding: a node must reach the pod's bound volumes, and be able to get volumes for its waiting claims."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayplan.cluster.drivers import runs_nowhere
from bayplan.cluster.nodes import Ints, Mask
from bayplan.cluster.pods import PodClass
from bayplan.cluster.provisioning import can_provision, provision, provisioning_nodes
from bayplan.cluster.state import Cluster
from bayplan.cluster.storage import claim_ref
from bayplan.kube.scheduler_config import PluginArgs
from bayplan.kube.storage import SELECTED_NODE, Claim, PersistentVolume
from bayplan.scheduler.framework import Check, Fixed, Refusal

_FIELD = ("volumes",)
_NO_OFFER = -1


class _Waiting(NamedTuple):
    """A claim that is bound along with its first pod, and what each node would give it."""

    ref: str
    claim: Claim
    offers: list[PersistentVolume]
    choice: Ints
    ok: Mask


def checks(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Iterator[Check]:
    if not cls.claims:
        return
    yield from _refusals(cluster, cls)
    volumes = {name: cluster.storage.volume(claim_ref(cls.namespace, name)) for name in cls.claims}
    pinned = {name: v.spec.node_affinity.required for name, v in volumes.items() if v and v.spec.node_affinity.required}
    reach = {name: cluster.nodes.matching_any(required) for name, required in pinned.items()}
    if reach:

        def out_of_reach(row: int) -> str:
            name = next(name for name in reach if not reach[name][row])
            return f"the volume of claim {name} needs {pinned[name]}"

        reason = "node(s) didn't match PersistentVolume's node affinity"
        yield Fixed(reason, np.logical_and.reduce(list(reach.values())), out_of_reach, _FIELD)
    if waiting := _waiting(cluster, cls):

        def unserved(row: int) -> str:
            claim = next(each.claim for each in waiting if not each.ok[row])
            if lack := _lacks_driver(cluster, claim):
                return f"claim {claim.metadata.name} {lack}"
            class_name = cluster.storage.class_name(claim)
            return f"storage class {class_name} has no volume here for claim {claim.metadata.name}"

        reason = "node(s) didn't find available persistent volumes to bind"
        check = Fixed(reason, np.logical_and.reduce([each.ok for each in waiting]), unserved, _FIELD)
        check.volatile = True
        yield check


def reserve(cluster: Cluster, cls: PodClass, row: int) -> None:
    """Bind the waiting claims, now that the pod's node is known."""
    for each in _waiting(cluster, cls):
        offer = int(each.choice[row])
        volume = provision(cluster, each.claim, cluster.nodes[row]) if offer == _NO_OFFER else each.offers[offer]
        cluster.storage.bind(each.ref, volume)


def _refusals(cluster: Cluster, cls: PodClass) -> Iterator[Refusal]:
    storage = cluster.storage
    claims = [claim for name in cls.claims if (claim := storage.claim(claim_ref(cls.namespace, name)))]
    for claim in claims:
        name = claim.metadata.name
        if claim.status.phase == "Lost":
            reason = f'persistentvolumeclaim "{name}" bound to non-existent persistentvolume "{claim.spec.volume_name}"'
            yield Refusal(cluster, reason, f"claim {name} has lost its volume", _FIELD)
        elif claim.metadata.deletion_timestamp:
            reason = f'persistentvolumeclaim "{name}" is being deleted'
            yield Refusal(cluster, reason, f"claim {name} is being deleted", _FIELD)
    for claim in claims:
        if storage.volume(claim_ref(cls.namespace, claim.metadata.name)) is None and not storage.waits_for_pod(claim):
            reason = "pod has unbound immediate PersistentVolumeClaims"
            yield Refusal(cluster, reason, f"claim {claim.metadata.name} {_why_unbound(cluster, claim)}", _FIELD)


def _why_unbound(cluster: Cluster, claim: Claim) -> str:
    class_name = cluster.storage.class_name(claim)
    if not class_name:
        return "has no storage class, and no free volume suits it"
    storage_class = cluster.storage.storage_class(claim)
    if storage_class is None:
        return f"names storage class {class_name}, which does not exist"
    if can_provision(storage_class):
        return _lacks_driver(cluster, claim) or f"is not bound yet by {storage_class.provisioner}"
    return f"finds no free volume of storage class {class_name}"


def _lacks_driver(cluster: Cluster, claim: Claim) -> str:
    driver = cluster.storage.driver(claim_ref(claim.metadata.namespace or "default", claim.metadata.name))
    if not runs_nowhere(cluster, driver):
        return ""
    return f"gets no volume: storage class {cluster.storage.class_name(claim)} needs {driver}, which runs on no node"


def _waiting(cluster: Cluster, cls: PodClass) -> list[_Waiting]:
    storage, nodes = cluster.storage, cluster.nodes
    refs = (claim_ref(cls.namespace, name) for name in cls.claims)
    claims = {ref: claim for ref in refs if (claim := storage.claim(ref)) and storage.volume(ref) is None}
    taken: dict[str, Mask] = {}  # where a smaller claim of this pod already has each volume
    waiting = []
    for ref, claim in sorted(claims.items(), key=lambda item: item[1].size):
        storage_class = storage.storage_class(claim)
        if storage_class is None or not storage.waits_for_pod(claim):
            continue
        selected = claim.metadata.annotations.get(SELECTED_NODE)
        offers = [] if selected else storage.offers(claim)
        choice = np.full(len(nodes), _NO_OFFER)
        for index, volume in enumerate(offers):
            used = taken.setdefault(volume.metadata.name, nodes.only(()))
            here = nodes.matching_any(volume.spec.node_affinity.required) & (choice == _NO_OFFER) & ~used
            choice[here] = index
            used |= here
        ok = (choice != _NO_OFFER) | provisioning_nodes(cluster, storage_class)
        waiting.append(_Waiting(ref, claim, offers, choice, ok & nodes.only([selected]) if selected else ok))
    return waiting
