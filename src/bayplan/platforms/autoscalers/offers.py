"""The nodes that a NodePool may launch: instance types, by zone, by the labels that the pool leaves open."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice, product

from bayplan.cluster.state import Cluster
from bayplan.kube.meta import Labels, ObjectMeta
from bayplan.kube.node import (
    HOSTNAME,
    INSTANCE_TYPE,
    LEGACY_REGION,
    REGION,
    ZONE_LABELS,
    Node,
    NodeSpec,
    NodeStatus,
)
from bayplan.kube.pod import PodSpec
from bayplan.kube.selectors import NodeSelector, Requirement, Selector, equal_to
from bayplan.kube.storage import PersistentVolume
from bayplan.platforms.autoscalers import ec2
from bayplan.platforms.autoscalers.node_pools import NodePool
from bayplan.platforms.aws import instances, sizing
from bayplan.simulation.node_groups import NodeGroup, NodeTemplate, by_zone, relative_price, unused_names
from bayplan.simulation.run import Run
from bayplan.simulation.what_if import WhatIf

CAPACITY_TYPE = "karpenter.sh/capacity-type"
_OS = "kubernetes.io/os"
_DISK_ZONES = ("topology.ebs.csi.aws.com/zone", "topology.ebs.csi.eks.amazonaws.com/zone")
_ZONE_ID = "topology.k8s.aws/zone-id"
_ZONE_KEYS = (*ZONE_LABELS, *_DISK_ZONES)
_PLACE_KEYS = (*_ZONE_KEYS, _ZONE_ID, REGION, LEGACY_REGION)
_MOST_VARIANTS = 32

# A kind of node, with a template for each zone and variant.
Offer = list[NodeTemplate]


def offers(run: Run, pool: NodePool, specs: Iterable[PodSpec]) -> list[Offer]:
    """For pods with these specs, cheapest first. Types that no pod could tell apart are offered once."""
    cluster = run.cluster
    peers = by_zone(pool.members(cluster))
    if not pool.on_ec2:
        return _like_members(run, pool)
    _note_unknown_types(cluster, pool)
    asked = _asked(cluster, specs)
    places = _places(cluster, pool, asked)
    found = []
    for labels, status in _instance_types(cluster, pool, asked):
        variants = _variants(pool, asked, labels)
        nodes = [_node(pool, labels | place | variant, status) for variant in variants for place in places]
        if nodes:
            price = relative_price(nodes[0])
            found.append(
                [NodeTemplate(n, partial(_make, n, pool.name), len(peers.get(n.zone, ())), price) for n in nodes]
            )
    return sorted(found, key=lambda offer: offer[0].price)


def _note_unknown_types(cluster: Cluster, pool: NodePool) -> None:
    known = instances.catalog(cluster.objects)
    for name in (name for r in pool.requirements if r.key == INSTANCE_TYPE for name in _named(r) if name not in known):
        cluster.note(pool.ref, instances.unknown_type(name, known))


def _like_members(run: Run, pool: NodePool) -> list[Offer]:
    """With no table of types to go by, more of what the pool has."""
    sizes: dict[tuple[int, str], list[Node]] = {}
    for node in pool.members(run.cluster):
        sizes.setdefault((node.allocatable.get("cpu", 0), node.labels.get(INSTANCE_TYPE, "")), []).append(node)
    scratch = WhatIf(run.cluster).cluster
    return [NodeGroup(pool.name, sizes[size]).templates(scratch, run.hooks) for size in sorted(sizes)]


def _asked(cluster: Cluster, specs: Iterable[PodSpec]) -> dict[str, list[str]]:
    """The node labels that these pods or any DaemonSet look at, with the values that they name."""
    daemons = (each.spec.template.spec for each in cluster.workloads.values() if each.traits.per_node)
    asked: dict[str, dict[str, None]] = {}
    for spec in (*specs, *daemons):
        required = spec.affinity.node_affinity.required
        terms = [term.match_expressions for term in required.node_selector_terms] if required else []
        for requirement in (r for term in (equal_to(spec.node_selector).requirements, *terms) for r in term):
            asked.setdefault(requirement.key, {}).update(dict.fromkeys(_named(requirement)))
        for constraint in spec.topology_spread_constraints:
            asked.setdefault(constraint.topology_key, {})
    return {key: list(values) for key, values in asked.items() if key != HOSTNAME}


def _named(requirement: Requirement) -> tuple[str, ...]:
    """Values that meet it."""
    if requirement.operator in ("Gt", "Lt") and requirement.values and requirement.values[0].isdecimal():
        return (str(int(requirement.values[0]) + (1 if requirement.operator == "Gt" else -1)),)
    return requirement.values if requirement.operator == "In" else ()


def _instance_types(cluster: Cluster, pool: NodePool, asked: Iterable[str]) -> Iterator[tuple[Labels, NodeStatus]]:
    node_class = pool.node_class(cluster)
    kubelet = pool.spec.template.spec.kubelet or node_class.spec.kubelet
    seen = set()
    for instance in sorted(instances.catalog(cluster.objects).values(), key=ec2.plainest_first):
        labels = ec2.instance_labels(instance)
        settled = (r for r in pool.requirements if r.key != _OS and (r.key in labels or r.key in ec2.DEVICE_LABELS))
        if not all(requirement.accepts(labels.get(requirement.key)) for requirement in settled):
            continue
        shape = (instance.vcpus, instance.memory_mib, instance.gpus, instance.gpu_maker, instance.neuron_devices)
        key = (shape, sizing.default_max_pods(instance), *map(labels.get, asked))
        if key not in seen:
            seen.add(key)
            yield labels, ec2.size(instance, kubelet, node_class)


def _places(cluster: Cluster, pool: NodePool, asked: dict[str, list[str]]) -> list[Labels]:
    """The labels of each zone that the pool may use. Without its subnets, any zone that the input shows will do."""
    subnets = pool.node_class(cluster).status.subnets
    models = {zone: nodes[0].labels for zone, nodes in by_zone(cluster.nodes.all()).items() if zone}
    permitted = [value for r in pool.requirements if r.key in _ZONE_KEYS for value in _named(r)]
    zones = (
        [subnet.zone for subnet in subnets]
        or permitted
        or [*models, *_volume_zones(cluster)]
        or [zone for key in _ZONE_KEYS for zone in asked.get(key, ())]
    )
    ids = {subnet.zone: {_ZONE_ID: subnet.zone_id} for subnet in subnets if subnet.zone_id}
    places = [
        {key: value for key, value in models.get(zone, {}).items() if key in _PLACE_KEYS}
        | dict.fromkeys(_ZONE_KEYS, zone)
        | ids.get(zone, {})
        for zone in sorted(set(zones))
    ]
    return [p for p in places or [{}] if all(r.accepts(p[r.key]) for r in pool.requirements if r.key in p)]


def _volume_zones(cluster: Cluster) -> Iterator[str]:
    for document in cluster.objects.all("PersistentVolume"):
        required = document.view(PersistentVolume).spec.node_affinity.required
        for term in (required or NodeSelector()).node_selector_terms:
            yield from (zone for r in term.match_expressions if r.key in _ZONE_KEYS for zone in _named(r))


def _variants(pool: NodePool, asked: dict[str, list[str]], settled: Labels) -> list[Labels]:
    """A label that the instance type leaves open takes any value that the pool allows and a pod asks for."""
    own = [r.key for r in pool.requirements] + [key for key in asked if key.startswith(ec2.PREFIXES)]
    closed = {*settled, *pool.labels, *ec2.DEVICE_LABELS, *_PLACE_KEYS} - {_OS}
    choices = []
    for key in dict.fromkeys(key for key in (CAPACITY_TYPE, *own) if key not in closed):
        rules = Selector(tuple(r for r in pool.requirements if r.key == key))
        named = [value for rule in rules.requirements for value in _named(rule)]
        if key == CAPACITY_TYPE:
            values = ["spot", "on-demand", "reserved"] if named else ["on-demand", "spot"]
        else:
            values = ["linux", *named] if key == _OS else [*named, *asked.get(key, ())]
        allowed = [{key: value} for value in dict.fromkeys(values) if rules.matches({key: value})] or [{}]
        choices.append(allowed if key in asked else allowed[:1])
    combinations = islice(product(*choices), _MOST_VARIANTS)
    return [{key: value for pair in combination for key, value in pair.items()} for combination in combinations]


def _node(pool: NodePool, labels: Labels, status: NodeStatus) -> Node:
    spec = NodeSpec(taints=pool.spec.template.spec.taints)
    return Node(metadata=ObjectMeta(labels=labels | pool.labels), spec=spec, status=status)


def _make(sample: Node, pool: str, cluster: Cluster) -> Iterator[Node]:
    return map(sample.renamed, unused_names(cluster, f"{pool}-new"))
