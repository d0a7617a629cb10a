"""One round of Karpenter's scheduler: pods go onto existing nodes, then this round's claims, then a new claim."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from bayplan.cluster.nodes import Mask
from bayplan.cluster.pods import HostPort, Pod, PodClass
from bayplan.controllers import daemon_set
from bayplan.kube.affinity import PodAffinity
from bayplan.kube.node import HOSTNAME, ZONE
from bayplan.kube.scheduler_config import PluginArgs
from bayplan.platforms.autoscalers.karpenter.market import Market, Options, ceilings_of, needs
from bayplan.platforms.autoscalers.karpenter.pools import NodePool
from bayplan.platforms.autoscalers.karpenter.preferences import alternatives, relaxations, volume_requirements
from bayplan.platforms.autoscalers.karpenter.requirements import Requirements, one_of
from bayplan.platforms.autoscalers.karpenter.topology import Rule, Topology, domain_of
from bayplan.platforms.autoscalers.templates import own_ceiling
from bayplan.scheduler.cycle import Cycle
from bayplan.scheduler.plugins import taint_toleration, volume_binding
from bayplan.scheduler.plugins.node_ports import clash
from bayplan.simulation.node_groups import NodeTemplate
from bayplan.simulation.what_if import WhatIf


@dataclass(eq=False)
class Claim:
    """A node that is being filled. Its type is chosen only once the round is over."""

    name: str
    market: Market
    options: Options
    min_values: dict[str, int]
    pods: list[Pod] = field(default_factory=list)
    requests: Counter[str] = field(default_factory=Counter)
    ports: list[HostPort] = field(default_factory=list)

    def short_of_values(self, options: Options) -> str:
        """The first label of which these leave fewer values than the pool demands."""
        return next((key for key, n in self.min_values.items() if len(self.market.values(options, key)) < n), "")


@dataclass(eq=False)
class Stage:
    """A pod's class at one stage of its relaxation."""

    cls: PodClass
    requirements: Requirements | None  # None if no new node can meet them
    rules: list[Rule]
    # Room only shrinks during a round, so what has been found too small is not asked again.
    nodes_are_full: bool = False
    open_claims: list[Claim] = field(default_factory=list)
    claims_seen: int = 0


def markets_of(trial: WhatIf, pools: Iterable[NodePool]) -> list[Market]:
    daemons = []
    for workload in [each for each in trial.cluster.workloads.values() if each.traits.per_node]:
        workload, newest = trial.manager.with_newest(workload)
        spec = daemon_set.with_daemon_tolerations(newest.template.spec)
        cls = trial.manager.pod_class(workload, newest, daemon_set.without_required_nodes(spec))
        if isinstance(cls, PodClass):
            daemons.append(dataclasses.replace(cls, spec=replace(cls.spec, affinity=spec.affinity)))
    return [Market(trial.cluster, pool, daemons) for pool in pools]


class Round:
    """It binds the pods that fit on existing nodes, in the trial that it is given."""

    def __init__(self, trial: WhatIf, markets: Sequence[Market], pods: Sequence[Pod]) -> None:
        self._trial, self._cluster, self._markets, self._pods = trial, trial.cluster, markets, pods
        self.claims: list[Claim] = []
        self._ceilings = {market: ceilings_of(trial.cluster, market.pool) for market in markets}
        classes = dict.fromkeys(pod.cls for pod in pods)
        self._topology = Topology(trial.cluster, markets, classes)
        self.stages = {cls: self._stages(cls) for cls in classes}
        self._last: tuple[Stage, Cycle] | None = None

    def run(self) -> list[Pod]:
        """Returns the pods that found no place. One may find it once another has, as by affinity."""
        left = sorted(self._pods, key=_largest_first)
        while True:
            failed: list[Pod] = []
            hopeless: set[PodClass] = set()
            for pod in left:
                if pod.cls not in hopeless and any(self._place(pod, stage) for stage in self.stages[pod.cls]):
                    continue
                hopeless.add(pod.cls)
                failed.append(pod)
            if len(failed) in (0, len(left)):
                return failed
            left = failed

    def templates(self) -> list[NodeTemplate]:
        """The node that each claim becomes."""
        found, peers = [], {}
        for claim in self.claims:
            if claim.market not in peers:
                peers[claim.market] = Counter(node.zone for node in claim.market.pool.group(self._cluster).nodes)
            found.append(claim.market.cheapest(claim.options, peers[claim.market]))
            peers[claim.market][found[-1].node.zone] += 1
        return found

    def new_claim(self, stage: Stage, market: Market, among: Mask) -> Claim | None:
        """A claim that would take such a pod. Nothing is recorded."""
        if market.permitted is None or not market.tolerated_by(stage.cls):
            return None
        permitted = market.permitted._replace(offerings=market.permitted.offerings & among)
        claim = Claim(f"new node {len(self.claims)}", market, permitted, {})
        options = self._with_room(claim, stage)
        options = options and self._in_domains(claim, stage, options)
        if options is None:
            return None
        claim.options, claim.min_values = options, market.min_values
        if market.controller.relaxes_min_values:
            claim.min_values = {key: min(n, len(market.values(options, key))) for key, n in market.min_values.items()}
        return None if claim.short_of_values(options) else claim

    def _stages(self, cls: PodClass) -> list[Stage]:
        if any(check.upfront for check in volume_binding.checks(self._cluster, cls, PluginArgs())):
            return []
        volumes = tuple(volume_requirements(self._cluster, cls))
        ignoring = any(market.controller.ignores_preferences for market in self._markets)
        return [
            Stage(each, next(iter(alternatives(each.spec, volumes)), None), self._topology.rules(each, cls))
            for each in relaxations(cls, ignoring=ignoring)
        ]

    def _place(self, pod: Pod, stage: Stage) -> bool:
        return self._onto_node(pod, stage) or self._onto_claim(pod, stage) or self._onto_new_claim(pod, stage)

    def _onto_node(self, pod: Pod, stage: Stage) -> bool:
        if stage.nodes_are_full:
            return False
        cluster = self._cluster
        if self._last is None or self._last[0] is not stage or not self._last[1].reusable:
            self._last = stage, self._trial.cycle(_without_attractions(stage.cls))
        cycle = self._last[1]
        soft_taints = taint_toleration.untolerated_count(cluster.nodes, stage.cls.spec.tolerations, "PreferNoSchedule")
        rows = (cycle.feasible & (soft_taints == 0)).nonzero()[0].tolist()
        stage.nodes_are_full = not rows
        tests = [(rule, rule.test()) for rule in stage.rules]
        for row in rows:
            domains = ((rule, test, domain_of(cluster, row, rule.tally.key)) for rule, test in tests)
            if all(rule.kind == "anti-affinity" if at is None else test(at) for rule, test, at in domains):
                cluster.swap(cluster.pods.unbound.get(pod.id), replace(pod, node=cluster.nodes[row].name, row=row))
                cycle.placed(row)
                for tally in self._topology.tallies_of(pod.cls):
                    tally.counts.update(filter(None, [domain_of(cluster, row, tally.key)]))
                return True
        return False

    def _onto_claim(self, pod: Pod, stage: Stage) -> bool:
        stage.open_claims += [each for each in self.claims[stage.claims_seen :] if each.market.tolerated_by(stage.cls)]
        stage.claims_seen = len(self.claims)
        apart = [rule.test() for rule in stage.rules if rule.tally.key == HOSTNAME and rule.kind != "affinity"]
        for claim in sorted(stage.open_claims, key=lambda claim: len(claim.pods)):
            options = self._with_room(claim, stage) if all(test(claim.name) for test in apart) else None
            if options is None or claim.short_of_values(options):
                stage.open_claims.remove(claim)
            elif (options := self._in_domains(claim, stage, options)) and not claim.short_of_values(options):
                claim.options = options
                self._add(claim, pod)
                return True
        return False

    def _onto_new_claim(self, pod: Pod, stage: Stage) -> bool:
        ceiling = own_ceiling(self._cluster)
        if ceiling.used + len(self.claims) >= ceiling.most:
            return False
        for market, ceilings in self._ceilings.items():
            if claim := self.new_claim(stage, market, market.within(ceilings)):
                self.claims.append(claim)
                self._add(claim, pod)
                # It is charged as the largest that it may become. A later round uses what that leaves over.
                rows = claim.options.offerings.any(axis=1)
                ceilings[:] = [c._replace(used=c.used + int(market.charge(c.resource)[rows].max())) for c in ceilings]
                return True
        return False

    def _with_room(self, claim: Claim, stage: Stage) -> Options | None:
        ports = stage.cls.host_ports
        if stage.requirements is None or any(clash(held, port) for held in claim.ports for port in ports):
            return None
        options = claim.market.narrowed(claim.options, stage.requirements)
        requests = {name: claim.requests[name] + amount for name, amount in needs(stage.cls).items()}
        return options and claim.market.holding(options, requests, ports)

    def _in_domains(self, claim: Claim, stage: Stage, options: Options) -> Options | None:
        """A spread takes the emptiest domain that it may. Affinity only rules domains out."""
        for rule in sorted(stage.rules, key=lambda rule: rule.kind == "spread"):
            key, test = rule.tally.key, rule.test()
            if key == HOSTNAME:
                if not test(claim.name):
                    return None
                continue
            possible = claim.market.values(options, key)
            if not possible and key in options.labels and options.labels[key].complement:
                possible = list(filter(options.labels[key].has, (*rule.domains, *rule.tally.counts)))
                if rule.kind == "anti-affinity" and key == ZONE:  # the input shows no zones
                    continue
            allowed = list(filter(test, possible))
            if rule.kind == "spread":
                allowed = sorted(allowed, key=rule.tally.counts.__getitem__)[:1]
            if (narrowed := claim.market.narrowed(options, {key: one_of(*allowed)})) is None:
                return None
            options = narrowed
        return options

    def _add(self, claim: Claim, pod: Pod) -> None:
        claim.pods.append(pod)
        claim.requests.update(needs(pod.cls))
        claim.ports += pod.cls.host_ports
        for tally in self._topology.tallies_of(pod.cls):
            domains = [claim.name] if tally.key == HOSTNAME else claim.market.values(claim.options, tally.key)
            # Upstream leaves the domain open and has other pods wait for the next round, which ends the same way.
            if len(domains) > 1 and not tally.spread:
                domains = domains[:1]
                claim.options = claim.market.narrowed(claim.options, {tally.key: one_of(*domains)}) or claim.options
            if len(domains) == 1:
                tally.counts[domains[0]] += 1


def _without_attractions(cls: PodClass) -> PodClass:
    """The scheduler's filters see no claims, so they would misjudge spread and affinity."""
    affinity = replace(cls.spec.affinity, pod_affinity=PodAffinity())
    return dataclasses.replace(cls, spec=replace(cls.spec, affinity=affinity, topology_spread_constraints=()))


def _largest_first(pod: Pod) -> tuple[int, int, str, int]:
    return -pod.cls.requests.get("cpu", 0), -pod.cls.requests.get("memory", 0), pod.cls.owner, pod.id
