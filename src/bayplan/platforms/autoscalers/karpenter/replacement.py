"""Replacing drifted nodes: as many at a time as the budgets allow, and the new nodes first."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.kube.document import Origin
from bayplan.kube.meta import scaled
from bayplan.kube.node import Node
from bayplan.platforms.autoscalers import launching
from bayplan.platforms.autoscalers.blockers import Rules
from bayplan.platforms.autoscalers.karpenter import static, termination
from bayplan.platforms.autoscalers.karpenter.api import NAME
from bayplan.platforms.autoscalers.karpenter.claims import is_initialised
from bayplan.platforms.autoscalers.karpenter.controller import controller_of, unready
from bayplan.platforms.autoscalers.karpenter.market import Market
from bayplan.platforms.autoscalers.karpenter.pools import NodePool, is_leaving, node_pools
from bayplan.platforms.autoscalers.karpenter.provisioner import Karpenter, growing_pools, launches
from bayplan.platforms.autoscalers.karpenter.records import Held, Turnover
from bayplan.platforms.autoscalers.karpenter.scheduling import Round, markets_of
from bayplan.platforms.autoscalers.packing import as_started
from bayplan.results.words import agree, count
from bayplan.simulation.node_groups import NodeTemplate
from bayplan.simulation.run import Run
from bayplan.simulation.what_if import WhatIf

_BUDGETS = ("spec", "disruption", "budgets")


def replace_nodes(run: Run, work: Iterable[tuple[NodePool, Turnover]]) -> None:
    """A node that has to stay is tried again once the others have gone, since they may have made room."""
    waiting = {name: (pool, turnover) for pool, turnover in work for name in turnover.causes}
    known_pods = max((pod.id for pod in run.cluster.pods), default=0)
    progress = True
    while progress:
        progress, untried = False, dict(waiting)
        while untried:
            wave = _Wave(run)
            chosen = wave.choose(untried)
            if not chosen:
                break
            wave.carry_out(chosen, known_pods)
            waiting = {name: each for name, each in waiting.items() if name not in chosen}
            progress = bool(waiting)


def allowance(cluster: Cluster, pool: NodePool) -> int | Held:
    """How many of the pool's nodes may be replaced at once, or why none may."""
    if stopped := controller_of(cluster, pool).stopped:
        return Held("stopped", stopped.text, stopped.origin)
    origin = Origin(pool.document, _BUDGETS)
    if setting := pool.spec.disruption.forbids("Drifted"):
        return Held("paused", f"NodePool {pool.name} has {setting}", origin)
    nodes, rules = list(filter(is_initialised, pool.group(cluster).nodes)), Rules(cluster)
    budgets = [budget.size for budget in pool.spec.disruption.budgets if budget.always_holds("Drifted")]
    allowed = min((scaled(size, len(nodes), round_up=True) for size in budgets), default=len(nodes))
    # A node that is on its way out gives its share back, unless it cannot finish.
    stuck = [
        n for n in nodes if n.readiness != "True" or (is_leaving(cluster, n) and termination.blockers(rules, pool, n))
    ]
    if allowed > len(stuck) or not budgets:
        return max(allowed - len(stuck), 1)
    taken = f"{count(len(stuck), 'node')} that {agree(len(stuck), 'is', 'are')} not ready or cannot finish terminating"
    return Held("budget", f"the disruption budget of NodePool {pool.name}, {allowed:,}, is used up by {taken}", origin)


def passed_over(rules: Rules, pool: NodePool, node: Node) -> Held | None:
    if not is_initialised(node):
        return Held("blocker", "the node has never finished starting")
    blocker = next(iter(termination.blockers(rules, pool, node)), None)
    return Held("blocker", str(blocker), blocker=blocker) if blocker else None


class _Wave:
    """The nodes that are replaced together. Each is tried on what those before it have left."""

    def __init__(self, run: Run) -> None:
        self._run, self._cluster, self._rules = run, run.cluster, Rules(run.cluster)
        self._trial = WhatIf(run.cluster, run.hooks.pinned(run.cluster))
        self._markets: list[Market] = markets_of(self._trial, growing_pools(run.cluster))
        self._templates: list[NodeTemplate] = []
        self._unfit: dict[PodClass, Held] = {}

    def choose(self, untried: dict[str, tuple[NodePool, Turnover]]) -> dict[str, tuple[NodePool, Turnover]]:
        """Takes those that it has judged out of `untried`. Empty nodes go first."""
        cluster, chosen, allowances, taken = self._cluster, {}, {}, Counter[str]()
        for name in sorted(untried, key=lambda name: bool(termination.guests(cluster, name))):
            (pool, turnover), node = untried[name], cluster.nodes[cluster.nodes.rows[name]]
            if pool.name not in allowances:
                allowances[pool.name] = allowance(cluster, pool)
            allowed = allowances[pool.name]
            if turnover.asked and isinstance(allowed, Held) and allowed.kind != "stopped":
                allowed = 1
            if taken[pool.name] == allowed or (pool.is_static and taken[pool.name] and self._static_limit(pool)):
                continue
            del untried[name]
            held = allowed if isinstance(allowed, Held) else passed_over(self._rules, pool, node)
            if held := held or (self._add_static(pool) if pool.is_static else self._rehouse(node)):
                turnover.held[name] = held
                continue
            turnover.held.pop(name, None)
            chosen[name] = pool, turnover
            taken[pool.name] += 1
            turnover.at_once = max(turnover.at_once, taken[pool.name])
        return chosen

    def carry_out(self, chosen: dict[str, tuple[NodePool, Turnover]], known_pods: int) -> None:
        run = self._run
        termination.taint(run.cluster, list(chosen))
        new = launches(node_pools(run.cluster), self._templates)
        names = launching.start_nodes(run, new)
        termination.terminate(run, chosen, known_pods)
        for launch, own in zip(new, names, strict=True):
            launching.record(run.cluster, NAME, launch, own)

    def _rehouse(self, node: Node) -> Held | None:
        """Its pods must all fit on the other nodes and on new ones. The node itself no longer counts towards limits."""
        trial = WhatIf(self._trial.cluster, self._trial.hooks)
        pods = termination.guests(self._cluster, node.name)
        trial.cluster.remove_nodes([node.name])
        batch = Round(trial, self._markets, pods)
        if left := batch.run():
            return self._why_unfit(trial, batch, left[0])
        templates = batch.templates()
        if templates:
            rows = trial.add_nodes(list(map(as_started, templates))).tolist()
            for claim, row in zip(batch.claims, rows, strict=True):
                for pod in claim.pods:
                    trial.cluster.swap(None, replace(pod, node=trial.cluster.nodes[row].name, row=row))
        trial.cluster.journal.clear()
        self._trial, self._templates = trial, self._templates + templates
        return None

    def _why_unfit(self, trial: WhatIf, batch: Round, pod: Pod) -> Held:
        if pod.cls not in self._unfit:
            trial.add_nodes([template.node for template in batch.templates()])
            hold = next(Karpenter(trial).explain(pod), None)
            text = f"a pod of {pod.cls.owner} would have nowhere to go" + (f": {hold.text}" if hold else "")
            self._unfit[pod.cls] = Held("unfit", text, hold.origin if hold else Origin(), pod=pod)
        return self._unfit[pod.cls]

    def _add_static(self, pool: NodePool) -> Held | None:
        """Nothing asks whether the pods will fit."""
        if hold := unready(self._cluster, pool):
            return Held("stopped", hold.text, hold.origin)
        if held := self._static_limit(pool):
            return held
        templates = static.templates(self._trial, pool, 1)
        if not templates:
            return Held("unfit", f"no known instance type meets the requirements of NodePool {pool.name}")
        self._trial.add_nodes([templates[0].node])
        self._templates += templates
        return None

    def _static_limit(self, pool: NodePool) -> Held | None:
        group = pool.group(self._trial.cluster)
        if group.max_size is None or group.size < group.max_size:
            return None
        text = f"limits.nodes of NodePool {pool.name} is {group.max_size:,}, which leaves no room for a replacement"
        return Held("limit", text, group.max_origin)
