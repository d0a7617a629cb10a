"""Karpenter's provisioning: pods are packed onto roomy nodes, which then shrink to the cheapest that will do."""

from collections import Counter
from collections.abc import Container, Iterator
from functools import cached_property

import numpy as np

from bayplan.cluster.memory import Slot
from bayplan.cluster.nodes import Mask
from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.controllers.manager import Manager
from bayplan.kube.document import Origin
from bayplan.kube.node import INSTANCE_TYPE
from bayplan.kube.validation.objects import MAX_NODES
from bayplan.platforms.autoscalers import ec2
from bayplan.platforms.autoscalers.node_pools import NAME, NodePool, node_pools
from bayplan.platforms.autoscalers.offers import CAPACITY_TYPE, offers
from bayplan.platforms.autoscalers.packing import Filled, Probe, pack
from bayplan.platforms.autoscalers.records import Hold
from bayplan.platforms.autoscalers.templates import NODES, Ceiling, Launch, failed_zones, room, total
from bayplan.results.words import listed
from bayplan.simulation.node_groups import NodeTemplate
from bayplan.simulation.run import Run

_UNFIT: Slot[dict[tuple[str, Manager], set[PodClass]]] = Slot()  # by pool
_ALWAYS = ("cpu", "memory", NODES)  # every node counts against a limit on these


class Karpenter:
    """Its view of the cluster at one moment."""

    name = NAME

    def __init__(self, run: Run) -> None:
        self.run = run
        # A pool with replicas keeps that size, whatever is pending.
        self.pools = [pool for pool in node_pools(run.cluster) if pool.spec.replicas is None]
        self._explaining: dict[str, _Market] = {}

    def propose(self, pods: list[Pod], skipped: Container[str]) -> Launch | None:
        for pool in (pool for pool in self.pools if pool.ref not in skipped):
            # A drain asks after every eviction, so remember whom the pool can never help while the objects stand.
            unfit = self.run.memos.setdefault(_UNFIT, {}).setdefault((pool.name, self.run.manager), set())
            hopeful = [pod for pod in pods if pod.cls not in unfit]
            if not hopeful or any(
                ceiling.used >= ceiling.most for ceiling in _ceilings(self.run.cluster, pool, _ALWAYS)
            ):
                continue
            market = _Market(self.run, pool, hopeful)
            if templates := market.buy(hopeful):
                how = (
                    "the smallest types that fit, as no prices are known" if pool.on_ec2 else "types that the pool has"
                )
                doubt = "" if pool.document else "that NodePool is not in the input, so its limits are unknown"
                return Launch(pool.ref, templates, doubt, how)
            unfit.update(cls for cls in {pod.cls for pod in hopeful} if not market.probe.fits(cls).any())
        return None

    def explain(self, pod: Pod) -> Iterator[Hold]:
        for pool in self.pools:
            if pool.name not in self._explaining:
                self._explaining[pool.name] = _Market(self.run, pool, list(self.run.cluster.pods.unbound.values()))
            if hold := self._explaining[pool.name].hold(pod.cls):
                yield hold


class _Market:
    """What one pool could launch. Masks have an entry for each template, cheapest first."""

    def __init__(self, run: Run, pool: NodePool, pods: list[Pod]) -> None:
        self.run, self.pool = run, pool
        found = offers(run, pool, [cls.spec for cls in dict.fromkeys(pod.cls for pod in pods)])
        self.templates = [template for offer in found for template in offer]
        self.probe = Probe(run, self.templates)
        self._offer = np.repeat(np.arange(len(found)), [len(offer) for offer in found])
        failed = failed_zones(run.cluster)
        self._ceilings = _ceilings(run.cluster, pool, pool.spec.limits)
        self._live = _mask([each.node.zone not in failed for each in self.templates])
        self._open = self._live & _mask([room(self._ceilings, each.node) > 0 for each in self.templates])
        self._plain = _mask([not ec2.has_devices(each.node) for each in self.templates])

    def buy(self, pods: list[Pod]) -> list[NodeTemplate]:
        """Nodes for the first pod that this pool can help, and for the others that can share their type."""
        left = Counter(pod.cls for pod in pods) if self._open.any() else Counter()
        for cls in list(left):
            usable = self.probe.fits(cls) & self._open
            if cls not in left or not usable.any():
                continue
            plain = usable & self._plain
            chosen = (self._offer == self._roomiest(plain if plain.any() else usable, left)) & self._open
            sharing = {other for other in left if (self.probe.fits(other) & chosen).any()}
            templates = [self.templates[index] for index in np.flatnonzero(chosen)]
            if nodes := pack(self.run, templates, [pod for pod in pods if pod.cls in sharing], MAX_NODES):
                return self._within_limits(nodes)
            left = Counter({other: number for other, number in left.items() if other not in sharing})
        return []

    def hold(self, cls: PodClass) -> Hold | None:
        name, requirements = self.pool.name, Origin(self.pool.document, ("spec", "template", "spec", "requirements"))
        if not self.templates:
            return Hold(
                "unfit", f"no known instance type and zone meet the requirements of NodePool {name}", requirements
            )
        fitting = self.probe.fits(cls)
        if fitting.any() and not (fitting & self._live).any():
            zones = listed(self.templates[index].node.zone for index in np.flatnonzero(fitting))
            return Hold("zone", f"NodePool {name} suits it only in {zones}, which has failed")
        if obstacle := self.probe.obstacle(cls, fitting & self._live if fitting.any() else ~fitting):
            return Hold("unfit", f"no node that NodePool {name} may launch would take it: {obstacle}", requirements)
        smallest = self.templates[int((fitting & self._live).argmax())]
        full = None if (fitting & self._open).any() else next(c for c in self._ceilings if not c.room(smallest.node))
        if full is None:
            return None
        hold, kind = full.hold(), smallest.node.labels.get(INSTANCE_TYPE, "another node")
        return hold._replace(text=f"{hold.text}: no room for {kind}")

    def _roomiest(self, among: Mask, pods: Counter[PodClass]) -> int:
        """The offer that suits the most pods, on the fewest nodes, at the least cost."""
        suited = np.zeros(self._offer[-1] + 1, np.int64)
        demand: dict[str, np.ndarray] = {}
        for cls, number in pods.items():
            fits = np.bincount(self._offer, self.probe.fits(cls) & self._open) > 0
            suited += fits * number
            for resource, amount in _needs(cls).items():
                demand[resource] = demand.get(resource, 0) + fits * float(amount * number)
        shares = [amounts[self._offer] / np.maximum(self.probe.free(name), 1) for name, amounts in demand.items()]
        ranking = np.lexsort((np.ceil(np.max(shares, axis=0)), -suited[self._offer], ~among))
        return int(self._offer[ranking[0]])

    def _within_limits(self, nodes: list[Filled]) -> list[NodeTemplate]:
        bought: list[NodeTemplate] = []
        ceilings = self._ceilings
        for node in nodes:
            template = self._cheapest_for(node)
            if not room(ceilings, template.node):
                break
            bought.append(template)
            ceilings = [ceiling.after(template.node) for ceiling in ceilings]
        return bought

    def _cheapest_for(self, node: Filled) -> NodeTemplate:
        """Of the same zone and variant, so that what the packing found about spread still holds."""
        classes = Counter(pod.cls for pod in node.pods)
        enough = self._open & (self._places == self._places[self._index[node.template]])
        needs: Counter[str] = Counter()
        for cls, number in classes.items():
            enough &= self.probe.fits(cls)
            needs.update({resource: amount * number for resource, amount in _needs(cls).items()})
        for resource, amount in needs.items():
            enough &= self.probe.free(resource) >= amount
        return self.templates[int(enough.argmax())] if enough.any() else node.template

    @cached_property
    def _index(self) -> dict[NodeTemplate, int]:
        return {template: index for index, template in enumerate(self.templates)}

    @cached_property
    def _places(self) -> np.ndarray:
        return np.array([f"{t.node.zone} {t.node.labels.get(CAPACITY_TYPE)}" for t in self.templates])


def _ceilings(cluster: Cluster, pool: NodePool, resources: Container[str]) -> list[Ceiling]:
    members, title = pool.members(cluster), f"the limit of NodePool {pool.name}"
    limits = {name: most // 1000 if name == NODES else most for name, most in pool.spec.limits.items()}
    return [
        Ceiling(name, most, total(members, name), title, Origin(pool.document, ("spec", "limits", name)))
        for name, most in limits.items()
        if name in resources
    ]


def _mask(values: list[bool]) -> Mask:
    return np.array(values, np.bool_)


def _needs(cls: PodClass) -> dict[str, int]:
    return cls.requests | {"pods": 1}
