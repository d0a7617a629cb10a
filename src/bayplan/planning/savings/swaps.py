"""The cheapest node that could take another's place, with all its pods."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from bayplan.cluster.state import Cluster
from bayplan.kube.meta import Labels
from bayplan.kube.node import INSTANCE_TYPE, LEGACY_INSTANCE_TYPE, Node, NodeStatus
from bayplan.kube.pod import PodSpec
from bayplan.kube.quantity import to_units
from bayplan.kube.selectors import equal_to
from bayplan.kube.well_known import pool_of
from bayplan.platforms.autoscalers.karpenter import ec2
from bayplan.platforms.autoscalers.karpenter.market import Market
from bayplan.platforms.autoscalers.karpenter.pools import NodePool
from bayplan.platforms.aws import instances, sizing
from bayplan.platforms.aws.instances import InstanceType
from bayplan.platforms.aws.labels import ARCH, OS, POD_IP
from bayplan.platforms.aws.prices import capacity_type, price_of
from bayplan.simulation.draining import is_evictable
from bayplan.simulation.node_groups import pristine

_ORDINARY = re.compile(r"[cmrt]\d")
_MODERN = re.compile(r"[cmr]([5-9]|\d\d)")
_PLATFORM = {ARCH: "amd64", OS: "linux"}
_OF_TYPE = (INSTANCE_TYPE, LEGACY_INSTANCE_TYPE, *(f"{domain}/instance-" for domain in ec2.DOMAINS.values()))


class _Offer(NamedTuple):
    hourly: float
    labels: Labels  # those that tell of its type
    status: NodeStatus


class Swaps:
    """A swap keeps the node's architecture, zone, capacity type, taints and other labels."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._seen = {node.instance_type: node for node in cluster.nodes.all() if node.instance_type}
        self._offers: dict[tuple[str | None, ...], list[_Offer]] = {}

    def cheapest(self, cluster: Cluster, old: Node, pool: NodePool | None) -> Node | None:
        """`cluster` is the given one, or a later state of it."""
        kind = (pool_of(old), old.instance_type, capacity_type(old), old.labels.get(ARCH), old.labels.get(OS))
        if kind not in self._offers:
            self._offers[kind] = sorted(self._cheaper(old, pool), key=lambda offer: offer.hourly)
        if not self._offers[kind]:
            return None
        row = cluster.nodes.rows[old.name]
        pods = list(cluster.pods.on(row))
        resources = {"pods"}.union(*(pod.cls.requests for pod in pods))
        needs = {name: cluster.requested(name).item(row) for name in sorted(resources)}
        for offer in self._offers[kind]:
            room = offer.status.allocatable
            if all(to_units(name, room.get(name, 0)) >= amount for name, amount in needs.items()):
                new = _in_place_of(old, offer.labels, offer.status)
                if all(_selects(pod.cls.spec, new) for pod in pods if is_evictable(pod)):
                    return new
        return None

    def _cheaper(self, old: Node, pool: NodePool | None) -> Iterator[_Offer]:
        present = price_of(self._cluster.objects, old)
        if present is None or not old.instance_type:
            return
        for labels, status in self._of_pool(pool) if pool and pool.document else self._like(old):
            alike = all(labels.get(key) in (None, old.labels.get(key, usual)) for key, usual in _PLATFORM.items())
            own = {key: value for key, value in labels.items() if key.startswith(_OF_TYPE)}
            price = price_of(self._cluster.objects, old.with_labels(old.labels | own))
            # An on-demand price that stands in for a spot price cannot be compared with a real one.
            if alike and price and price.hourly < present.hourly and price.exact == present.exact:
                if POD_IP in old.allocatable:
                    status = replace(status, allocatable={POD_IP: status.allocatable["pods"], **status.allocatable})
                yield _Offer(price.hourly, own, status)

    def _of_pool(self, pool: NodePool) -> Iterator[tuple[Labels, NodeStatus]]:
        market = Market(self._cluster, pool, [])
        if market.permitted:
            for row in np.flatnonzero(market.permitted.offerings.any(axis=1)).tolist():
                yield market.table.shapes[row].labels, market.table.shapes[row].status

    def _like(self, old: Node) -> Iterator[tuple[Labels, NodeStatus]]:
        """EC2's types that can stand in for its own; elsewhere, the types that the cluster already has."""
        catalog = instances.catalog(self._cluster.objects)
        own = catalog.get(old.instance_type)
        if own is None:
            for name, node in self._seen.items():
                if name not in catalog:
                    yield node.labels, NodeStatus(capacity=node.capacity, allocatable=node.allocatable)
            return
        for instance in sorted(catalog.values(), key=ec2.plainest_first):
            if _stands_in(instance, own):
                yield {INSTANCE_TYPE: instance.name}, _size(instance, old)


def _stands_in(new: InstanceType, old: InstanceType) -> bool:
    """Its own family; or for an ordinary type, a modern one that is not burstable and keeps any local disks."""
    if new.name.partition(".")[0] == old.name.partition(".")[0]:
        return True
    general = _ORDINARY.match(old.name) and _MODERN.match(new.name) and not new.bare_metal
    return bool(general) and new.architecture == old.architecture and bool(new.nvme_gb) >= bool(old.nvme_gb)


def _size(instance: InstanceType, old: Node) -> NodeStatus:
    pods = min(sizing.default_max_pods(instance), to_units("pods", old.allocatable.get("pods", 0)))
    room = sizing.allocatable(instance, pods, volume_gib=None, reserved=sizing.kube_reserved(instance, pods))
    disk = {name: amount for name, amount in old.allocatable.items() if name == "ephemeral-storage"}
    return NodeStatus(allocatable={**room, **disk})


def _in_place_of(old: Node, labels: Labels, status: NodeStatus) -> Node:
    kept = {key: value for key, value in old.labels.items() if not key.startswith(_OF_TYPE)}
    return replace(pristine(old.with_labels(kept | labels)), status=status).renamed(f"{old.name}-new")


def _selects(spec: PodSpec, node: Node) -> bool:
    required = spec.affinity.node_affinity.required
    terms = required is None or any(term.matches(node.name, node.labels) for term in required.node_selector_terms)
    return terms and equal_to(spec.node_selector).matches(node.labels)
