"""Why a pool launches no node for a pod: a limit, one of its requirements, or something about the pod."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence

from bayplan.cluster.nodes import Mask
from bayplan.cluster.pods import Pod
from bayplan.kube.document import Origin
from bayplan.kube.node import INSTANCE_TYPE, ZONE, Node
from bayplan.kube.selectors import Requirement
from bayplan.platforms.autoscalers.karpenter import ec2
from bayplan.platforms.autoscalers.karpenter.market import Market, Options, ceilings_of
from bayplan.platforms.autoscalers.karpenter.pools import REQUIREMENTS, NodePool
from bayplan.platforms.autoscalers.karpenter.requirements import canonical_key, one_of
from bayplan.platforms.autoscalers.karpenter.scheduling import Claim, Round, markets_of
from bayplan.platforms.autoscalers.karpenter.topology import Rule
from bayplan.platforms.autoscalers.packing import Probe
from bayplan.platforms.autoscalers.records import Hold
from bayplan.platforms.aws.labels import ARCH
from bayplan.results.words import count, listed
from bayplan.simulation.what_if import WhatIf

_FAMILIAR = (ARCH, *(f"{domain}/instance-family" for domain in ec2.DOMAINS.values()))


class Diagnosis:
    """It asks the scheduler that decided, with one of the pool's restrictions lifted at a time."""

    def __init__(self, trial: WhatIf, markets: Sequence[Market], pod: Pod) -> None:
        self._trial, self._pod = trial, pod
        self._markets = {market.pool.name: market for market in markets}
        self._round = Round(trial, markets, [pod])

    def hold(self, pool: NodePool) -> Hold | None:
        market = self._markets.get(pool.name) or self._market(pool)
        if claim := self._claim(market, market.working):
            return self._by_size(claim)
        if claim := self._claim(market):
            zones = listed(market.values(claim.options, ZONE))
            return Hold("zone", f"NodePool {pool.name} suits it only in {zones}, which has failed")
        return None if pool.is_static else self._by_min_values(pool) or self._unfit(market)

    def cheapest(self, pool: NodePool) -> Node | None:
        """The node that the pod would get if the pool had no limits."""
        claim = self._claim(self._market(pool))
        return _cheapest(claim) if claim else None

    def widenings(self, pool: NodePool) -> Iterator[tuple[int, Node]]:
        """Each requirement without which the pool would launch a node, by its index, and that node."""
        for index, requirement in enumerate(pool.requirements):
            anything = Requirement(requirement.key, "NotIn")
            wider = pool._replace(requirements=(*pool.requirements[:index], anything, *pool.requirements[index + 1 :]))
            if claim := self._claim(self._market(wider)):
                yield index, self._most_familiar(claim)

    def _most_familiar(self, claim: Claim) -> Node:
        """If it can be, of an architecture and a family that the pool has: images may not run on the very cheapest."""
        own, options = self._markets[claim.market.pool.name], claim.options
        if own.permitted:
            for key in _FAMILIAR:
                options = claim.market.narrowed(options, {key: one_of(*own.values(own.permitted, key))}) or options
        return claim.market.cheapest(options, Counter()).node

    def _market(self, pool: NodePool) -> Market:
        return markets_of(self._trial, [pool])[0]

    def _claim(self, market: Market, among: Mask | None = None) -> Claim | None:
        among = market.table.available if among is None else among
        claims = (self._round.new_claim(stage, market, among) for stage in self._round.stages[self._pod.cls])
        return next(filter(None, claims), None)

    def _by_size(self, claim: Claim) -> Hold | None:
        market, pool = claim.market, claim.market.pool
        if pool.is_static:
            text = f"NodePool {pool.name} is static, and stays at {count(pool.spec.replicas or 0, 'node')}"
            return Hold("limit", text, Origin(pool.document, ("spec", "replicas")))
        ceilings = ceilings_of(self._trial.cluster, pool)
        if self._claim(market, market.within(ceilings)):
            return None
        node = _cheapest(claim)
        hold = min(ceilings, key=lambda ceiling: (ceiling.used <= ceiling.most, ceiling.room(node))).hold()
        return hold._replace(text=f"{hold.text}: no room for {node.labels.get(INSTANCE_TYPE, 'another node')}")

    def _by_min_values(self, pool: NodePool) -> Hold | None:
        if not any(each.min_values for each in pool.template.requirements):
            return None
        market = self._market(pool)
        market.min_values = {}
        if (claim := self._claim(market)) is None:
            return None
        for index, each in enumerate(pool.template.requirements):
            values = market.values(claim.options, canonical_key(each.key))
            if len(values) < each.min_values:
                demand = f"NodePool {pool.name} demands minValues: {each.min_values} of {each.key}"
                text = f"{demand}, and the types that would take it have {len(values)} ({listed(values)})"
                return Hold("unfit", text, Origin(pool.document, (*REQUIREMENTS, index, "minValues")))
        return None

    def _unfit(self, market: Market) -> Hold:
        pool = market.pool
        if market.permitted is None:
            text = f"no known instance type and zone meet the requirements of NodePool {pool.name}"
        else:
            text = f"no node that NodePool {pool.name} may launch would take it: {self._obstacle(market)}"
        if widening := next(self.widenings(pool), None):
            index, node = widening
            wanted = f"{node.instance_type} in {node.zone}" if node.zone else node.instance_type
            text += f"; its requirement {pool.requirements[index]} rules out {wanted}, which would"
            return Hold("unfit", text, Origin(pool.document, (*REQUIREMENTS, index)))
        return Hold("unfit", text, Origin(pool.document, REQUIREMENTS))

    def _obstacle(self, market: Market) -> str:
        """In the words of kube-scheduler's filters, of the nodes that come closest."""
        assert market.permitted is not None
        options, cls, stages = market.permitted, self._pod.cls, self._round.stages[self._pod.cls]
        if stages and (requirements := stages[-1].requirements):
            for key, values in requirements.items():
                options = market.narrowed(options, {key: values}) or options
        samples = [market.cheapest(_roomiest(market, options, name), Counter()) for name in ("pods", *cls.requests)]
        probe = Probe(self._trial, samples)
        if not probe.fits(cls).any():
            return probe.obstacle(cls, ~probe.fits(cls))
        bare = (rule for rule in stages[-1].rules if self._alone_refuses(market, rule)) if stages else iter(())
        return str(next(bare, "Karpenter expects DaemonSets to take the room"))

    def _alone_refuses(self, market: Market, rule: Rule) -> bool:
        stage = dataclasses.replace(self._round.stages[self._pod.cls][-1], rules=[rule])
        return self._round.new_claim(stage, market, market.table.available) is None


def _roomiest(market: Market, options: Options, resource: str) -> Options:
    amounts = market.table.amounts(resource, allocatable=True)
    largest = amounts[options.offerings.any(axis=1)].max()
    return options._replace(offerings=options.offerings & (amounts == largest))


def _cheapest(claim: Claim) -> Node:
    return claim.market.cheapest(claim.options, Counter()).node
