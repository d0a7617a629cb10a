"""What one pool may launch, and the nodes of it that are being filled with pods."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from bayplan.cluster.nodes import Ints, Mask
from bayplan.cluster.pods import HostPort, PodClass
from bayplan.cluster.state import Cluster
from bayplan.kube.document import Origin
from bayplan.kube.meta import ObjectMeta
from bayplan.kube.node import HOSTNAME, REGION, ZONE, Node, NodeSpec
from bayplan.kube.selectors import equal_to
from bayplan.kube.taints import EFFECTS, untolerated
from bayplan.kube.well_known import is_transient
from bayplan.platforms.autoscalers.karpenter import ec2
from bayplan.platforms.autoscalers.karpenter.api import CAPACITY_TYPE, INITIALIZED, REGISTERED
from bayplan.platforms.autoscalers.karpenter.controller import controller_of
from bayplan.platforms.autoscalers.karpenter.offerings import ZONE_ID, offerings_of, on_premises_zones, with_aliases
from bayplan.platforms.autoscalers.karpenter.pools import NodePool, staying
from bayplan.platforms.autoscalers.karpenter.preferences import alternatives
from bayplan.platforms.autoscalers.karpenter.requirements import (
    ABSENT,
    ANY,
    Requirements,
    Values,
    canonical_key,
    combined,
    one_of,
)
from bayplan.platforms.autoscalers.templates import NODES, Ceiling, failed_zones, total
from bayplan.scheduler.plugins.node_ports import clash
from bayplan.simulation.node_groups import NodeTemplate, unused_names


class Options(NamedTuple):
    """What a node that is not launched yet may still turn out to be."""

    offerings: Mask
    labels: Requirements  # for those that no offering settles


class Market:
    def __init__(self, cluster: Cluster, pool: NodePool, daemons: Sequence[PodClass]) -> None:
        self.pool, self.table, self.controller = pool, offerings_of(cluster, pool), controller_of(cluster, pool)
        self.taints = pool.template.taints
        if pool.document is None:
            self.taints = tuple(t for t in pool.group(cluster).nodes[-1].spec.taints if not is_transient(t))
        self.min_values = {canonical_key(r.key): r.min_values for r in pool.template.requirements if r.min_values}
        required = combined((*pool.requirements, *equal_to(pool.labels).requirements))
        self.permitted = self.narrowed(Options(self.table.available, self._open_labels(cluster, required)), required)
        self.working = self.table.matching(ZONE, Values(frozenset(failed_zones(cluster))))
        self._overhead: dict[str, Ints] = {}
        self._ports: list[tuple[HostPort, Mask]] = []
        self._room: dict[str, Ints] = {}
        for cls in daemons:
            self._count_daemon(cls)

    def _open_labels(self, cluster: Cluster, required: Requirements) -> Requirements:
        """Those that the pool defines, and the well-known ones whose values the input does not show."""
        labels = dict.fromkeys(required, ANY) | {HOSTNAME: one_of("a new node")}
        if self.pool.class_kind:
            labels |= {ZONE: Values(on_premises_zones(cluster)), ZONE_ID: ANY, REGION: ANY}
            tenancy = Values(frozenset(["default", "dedicated"]), complement=False)
            labels[f"{ec2.DOMAINS[self.pool.class_kind]}/instance-tenancy"] = tenancy
        return {key: values for key, values in labels.items() if key not in self.table.keys}

    def _count_daemon(self, cls: PodClass) -> None:
        if self.permitted is None or untolerated(self.taints, cls.spec.tolerations, "NoSchedule", "NoExecute"):
            return
        runs = np.zeros_like(self.permitted.offerings)
        for requirements in alternatives(cls.spec):
            if options := self.narrowed(self.permitted, requirements):
                runs |= options.offerings
        for resource, amount in needs(cls).items():
            self._overhead[resource] = self._overhead.get(resource, 0) + runs * amount
        self._ports += [(port, runs) for port in cls.host_ports]

    def narrowed(self, options: Options, requirements: Requirements) -> Options | None:
        """None if nothing is left. A label that is neither settled nor open is one that the node will not have."""
        offerings, labels = options.offerings, dict(options.labels)
        for key, values in requirements.items():
            if key in self.table.keys:
                offerings = offerings & self.table.matching(key, values)
                continue
            labels[key] = labels.get(key, ABSENT) & values
            if not labels[key].possible:
                return None
        return Options(offerings, labels) if offerings.any() else None

    def values(self, options: Options, key: str) -> list[str]:
        """Those that a label may still take, as far as they are known."""
        if key in self.table.keys:
            return self.table.values(key, options.offerings)
        values = options.labels.get(key, ABSENT)
        return [] if values.complement else sorted(values.listed)

    def tolerated_by(self, cls: PodClass) -> bool:
        return not untolerated(self.taints, cls.spec.tolerations, *EFFECTS)

    def holding(self, options: Options, requests: Mapping[str, int], ports: Sequence[HostPort]) -> Options | None:
        """Those with this much room, and these ports free, beside their DaemonSets."""
        offerings = options.offerings.copy()
        for resource, amount in {**dict.fromkeys(self._overhead, 0), **requests}.items():
            if resource not in self._room:
                self._room[resource] = self.table.amounts(resource, allocatable=True) - self._overhead.get(resource, 0)
            offerings &= self._room[resource] >= amount
        for held, runs in self._ports:
            if any(clash(held, port) for port in ports):
                offerings &= ~runs
        return options._replace(offerings=offerings) if offerings.any() else None

    def within(self, ceilings: Sequence[Ceiling]) -> Mask:
        """The offerings in working zones that the limits still have room for."""
        mask = self.working & self.table.available
        for ceiling in ceilings:
            mask &= self.charge(ceiling.resource) <= ceiling.most - ceiling.used
        return mask

    def charge(self, resource: str) -> Ints:
        if resource == NODES:
            return np.ones((len(self.table.shapes), 1), np.int64)
        return self.table.amounts(resource, allocatable=False)

    def cheapest(self, options: Options, peers: Counter[str]) -> NodeTemplate:
        """Of the best capacity type, and among equals in the zone with the fewest peers."""
        table, mask = self.table, options.offerings
        plain = mask & ~table.exotic[:, None]
        if plain.any() and not self.min_values:
            mask = plain
        if self.pool.class_kind:
            mask = mask & table.matching(CAPACITY_TYPE, one_of(table.values(CAPACITY_TYPE, mask)[0]))
        rows, columns = mask.nonzero()
        price = table.shapes[rows[0]].price
        cells = [(table.shapes[r], table.places[c]) for r, c in zip(rows[:64], columns[:64], strict=True)]
        equals = [(shape, shape.labels | place) for shape, place in cells if shape.price == price]
        shape, labels = min(equals, key=lambda each: peers[each[1].get(ZONE, "")])
        for key, values in options.labels.items():
            if key != HOSTNAME and not values.optional:
                labels[key] = values.example() or ""
        if self.pool.class_kind:
            labels = with_aliases(labels) | {REGISTERED: "true", INITIALIZED: "true"}
        node = Node(metadata=ObjectMeta(labels=labels), spec=NodeSpec(taints=self.taints), status=shape.status)
        return NodeTemplate(node, partial(_make, node, self.pool.name), peers[node.zone])


def ceilings_of(cluster: Cluster, pool: NodePool) -> list[Ceiling]:
    members, title = staying(cluster, pool) if pool.spec.limits else [], f"the limit of NodePool {pool.name}"
    limits = {name: most // 1000 if name == NODES else most for name, most in pool.spec.limits.items()}
    return [
        Ceiling(name, most, total(members, name), title, Origin(pool.document, ("spec", "limits", name)))
        for name, most in limits.items()
    ]


def needs(cls: PodClass) -> dict[str, int]:
    return {name: cls.usage[name] for name in (*cls.requests, "pods") if cls.usage[name]}


def _make(sample: Node, pool: str, cluster: Cluster) -> Iterator[Node]:
    return map(sample.renamed, unused_names(cluster, f"{pool}-new"))
