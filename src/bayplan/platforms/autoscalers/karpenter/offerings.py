"""What the cloud could launch for a pool: a table with a row for each instance type and a column for each place.

A place is a zone and a capacity type. A pool's requirements, and a pod's, are masks over that table.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from bayplan.cluster.nodes import LARGEST_AMOUNT, Ints, Mask
from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.meta import Labels, ObjectMeta
from bayplan.kube.node import HOSTNAME, INSTANCE_TYPE, REGION, ZONE, Node, NodeStatus
from bayplan.kube.quantity import to_units
from bayplan.kube.storage import PersistentVolume
from bayplan.kube.well_known import inheritable
from bayplan.platforms.autoscalers.karpenter import ec2
from bayplan.platforms.autoscalers.karpenter.api import CAPACITY_TYPE, POOL, POOL_LABEL
from bayplan.platforms.autoscalers.karpenter.controller import controller_of
from bayplan.platforms.autoscalers.karpenter.pools import NodePool
from bayplan.platforms.autoscalers.karpenter.requirements import ALIASES, ANY, Values, combined
from bayplan.platforms.aws import instances, sizing
from bayplan.platforms.aws.labels import COMPUTE_TYPE, OS, POD_IP
from bayplan.platforms.aws.prices import comparable_price

ZONE_ID = "topology.k8s.aws/zone-id"
CAPACITY_TYPES = ("reserved", "spot", "on-demand")  # in the order in which they are preferred


class Shape(NamedTuple):
    labels: Labels
    status: NodeStatus
    price: float
    exotic: bool = False


class Offerings:
    def __init__(self, shapes: Sequence[Shape], places: Sequence[Labels], absent: Iterable[str] = ()) -> None:
        """`absent` are labels that none has, and that a pool cannot make up."""
        self.shapes, self.places = sorted(shapes, key=lambda shape: shape.price), places
        self.exotic = np.array([shape.exotic for shape in self.shapes], np.bool_)
        self._place_keys = set().union(*places) - {INSTANCE_TYPE}
        self.keys = self._place_keys.union(absent, *(shape.labels for shape in shapes))
        self._columns: dict[str, tuple[list[str | None], Ints]] = {}
        self._masks: dict[tuple[str, Values], Mask] = {}
        self._amounts: dict[tuple[str, bool], Ints] = {}
        self.available = np.ones((len(shapes), len(places)), np.bool_)
        for column, place in enumerate(places):
            if only := place.get(INSTANCE_TYPE):  # a reservation is for one type
                self.available[:, column] = [shape.labels.get(INSTANCE_TYPE) == only for shape in self.shapes]

    def matching(self, key: str, values: Values) -> Mask:
        if (key, values) not in self._masks:
            distinct, codes = self._column(key)
            self._masks[key, values] = np.array([values.has(value) for value in distinct], np.bool_)[codes]
        return self._masks[key, values]

    def values(self, key: str, among: Mask) -> list[str]:
        """Those that a label has, in the order of the table."""
        distinct, codes = self._column(key)
        used = among.any(axis=0 if key in self._place_keys else 1)
        return [value for code in np.unique(codes.ravel()[used]).tolist() if (value := distinct[code]) is not None]

    def amounts(self, resource: str, *, allocatable: bool) -> Ints:
        """By row: what pods may use, in the units of requests, or else the capacity in thousandths."""
        if (resource, allocatable) not in self._amounts:
            name = "pods" if resource == POD_IP else resource  # addresses are advertised once a node has started
            if allocatable:
                amounts = [to_units(name, shape.status.allocatable.get(name, 0)) for shape in self.shapes]
            else:
                amounts = [shape.status.capacity.get(name, 0) for shape in self.shapes]
            self._amounts[resource, allocatable] = np.array([min(n, LARGEST_AMOUNT) for n in amounts], np.int64)[
                :, None
            ]
        return self._amounts[resource, allocatable]

    def _column(self, key: str) -> tuple[list[str | None], Ints]:
        if key not in self._columns:
            by_place = key in self._place_keys
            code_of: dict[str | None, int] = {}
            labels = self.places if by_place else [shape.labels for shape in self.shapes]
            codes = np.array([code_of.setdefault(each.get(key), len(code_of)) for each in labels], np.int64)
            self._columns[key] = list(code_of), codes[None, :] if by_place else codes[:, None]
        return self._columns[key]


def offerings_of(cluster: Cluster, pool: NodePool) -> Offerings:
    if not pool.class_kind:
        return _like_members(cluster, pool)
    catalog, node_class, kind = instances.catalog(cluster.objects), pool.node_class(cluster), pool.class_kind
    places, family = _places(cluster, pool), _family(cluster, pool)
    kubelet = pool.template.kubelet or node_class.spec.kubelet
    setup = ec2.setup_of(kind, family, kubelet, node_class, controller_of(cluster, pool).reserved_enis)
    known, key = cluster.objects.derived(POOL, _memo), (setup, id(catalog), repr(places))
    if key not in known:
        shapes = []
        for instance in sorted(catalog.values(), key=ec2.plainest_first):
            if ec2.is_offered(instance, kind, family):
                labels, status = ec2.instance_labels(instance, kind, family), ec2.size(instance, setup)
                shapes.append(Shape(labels, status, _price(cluster, labels, status), ec2.is_exotic(instance)))
        absent = [f"{ec2.DOMAINS[kind]}/capacity-reservation-{fact}" for fact in ("id", "type")]
        known[key] = Offerings(shapes, places, absent)
    return known[key]


def _memo(pools: Iterable[Document]) -> dict[Hashable, Offerings]:
    """Forks share it for as long as they share their pools."""
    return {}


def _price(cluster: Cluster, labels: Labels, status: NodeStatus) -> float:
    return comparable_price(cluster.objects, Node(metadata=ObjectMeta(labels=labels), status=status))


def _family(cluster: Cluster, pool: NodePool) -> str:
    """Of its image. Without the class, the pool's own requirement tells Windows."""
    linux = combined(pool.requirements).get(OS, ANY).has("linux")
    return pool.node_class(cluster).spec.family or ("" if linux else "windows")


def _like_members(cluster: Cluster, pool: NodePool) -> Offerings:
    """With no table of types to go by, more of what the pool has or had."""
    shapes = {}
    for node in cluster.nodes.by_row:
        if node.labels.get(POOL_LABEL) == pool.name:
            labels = {key: value for key, value in inheritable(node.labels).items() if value != node.name}
            labels = {key: value for key, value in labels.items() if key != HOSTNAME and key not in pool.labels}
            status = replace(
                node.status, capacity=node.capacity, allocatable=node.allocatable, conditions=(), images=()
            )
            key = (node.instance_type, node.allocatable.get("cpu"), node.zone, labels.get(CAPACITY_TYPE))
            shapes[key] = Shape(labels, status, _price(cluster, labels, status))
    return Offerings(list(shapes.values()), [{}])


def _places(cluster: Cluster, pool: NodePool) -> list[Labels]:
    status, domain = pool.node_class(cluster).status, ec2.DOMAINS[pool.class_kind]
    zones = {zone: _zone_labels(cluster, pool, zone) for zone in _zones(cluster, pool)}
    places = [
        zones[each.availability_zone]
        | {CAPACITY_TYPE: "reserved", INSTANCE_TYPE: each.instance_type}
        | {f"{domain}/capacity-reservation-id": each.id, f"{domain}/capacity-reservation-type": each.reservation_type}
        for each in status.capacity_reservations
        if each.state == "active" and each.availability_zone in zones
    ]
    for capacity_type in CAPACITY_TYPES[1:]:
        places += [labels | {CAPACITY_TYPE: capacity_type} for labels in list(zones.values()) or [{}]]
    return places


def _zones(cluster: Cluster, pool: NodePool) -> list[str]:
    """Those of its subnets. Failing that those that it names, and failing that any cloud zone that the input shows."""
    node_class = pool.node_class(cluster)
    subnets, terms = node_class.status.subnets, node_class.spec.subnet_selector_terms
    # After an edit the status is out of date. Where the terms only pick from what it lists, they say which are left.
    if terms and {term.id for term in terms} <= {subnet.id for subnet in subnets} - {""}:
        subnets = tuple(subnet for subnet in subnets if any(term.id == subnet.id for term in terms))
    if zones := {subnet.zone for subnet in subnets if subnet.zone}:
        return sorted(zones)
    named = combined(pool.requirements).get(ZONE, ANY)
    if not named.complement:
        return sorted(named.listed)
    seen = cluster.nodes.column("cloud zone", lambda node: None if _is_on_premises(node) else node.zone).values
    volumes = cluster.objects.derived("PersistentVolume", _volume_zones) - on_premises_zones(cluster)
    return sorted({*filter(None, seen), *volumes})


def on_premises_zones(cluster: Cluster) -> frozenset[str]:
    zones = cluster.nodes.column("own zone", lambda node: node.zone if _is_on_premises(node) else None).values
    return frozenset(filter(None, zones))


def _is_on_premises(node: Node) -> bool:
    provider, colon, _ = node.spec.provider_id.partition(":/")
    return node.labels.get(COMPUTE_TYPE) == "hybrid" or (bool(colon) and provider != "aws")


def _volume_zones(volumes: Iterable[Document]) -> frozenset[str]:
    def zones(volume: Document) -> Iterator[str]:
        required = volume.view(PersistentVolume).spec.node_affinity.required
        if required is None:
            return
        for term in required.node_selector_terms:
            yield from (combined(term.match_expressions).get(ZONE, ANY) & Values(optional=False)).listed

    return frozenset(zone for volume in volumes for zone in zones(volume))


def _zone_labels(cluster: Cluster, pool: NodePool, zone: str) -> Labels:
    labels = {ZONE: zone} | ({REGION: region} if (region := sizing.region_of(zone)) else {})
    column = cluster.nodes.column("place", lambda node: (node.zone, node.labels.get(REGION), node.labels.get(ZONE_ID)))
    for seen, *names in filter(None, column.values):
        if seen == zone:
            labels |= {key: value for key, value in zip((REGION, ZONE_ID), names, strict=True) if value}
    for subnet in pool.node_class(cluster).status.subnets:
        if subnet.zone == zone and subnet.zone_id:
            labels[ZONE_ID] = subnet.zone_id
    return labels


def with_aliases(labels: Labels) -> Labels:
    return labels | {alias: labels[key] for alias, key in ALIASES.items() if key in labels}
