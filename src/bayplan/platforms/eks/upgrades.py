"""Replacing the nodes of a managed group, as an EKS node-group update does."""

from collections import Counter
from itertools import cycle, islice
from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.controllers import node_lifecycle
from bayplan.kube.meta import scaled
from bayplan.kube.node import Node
from bayplan.platforms.aws.labels import MANAGED_GROUP
from bayplan.platforms.eks.allocator import allocator_of
from bayplan.platforms.eks.launch import launch_of
from bayplan.platforms.eks.ledger import STATE
from bayplan.platforms.eks.scale_in import terminate
from bayplan.results.plan import MachineGroup
from bayplan.results.words import count, listed
from bayplan.simulation.draining import drain, is_evictable, update_nodes
from bayplan.simulation.node_groups import document_of
from bayplan.simulation.resizing import successor
from bayplan.simulation.run import Run

_MOST_UNAVAILABLE = 100
_DRAINS = 5  # of one node, before we take it that its pods will always come back
_MOST_SUBNETS = 6


class UpgradeFailure(NamedTuple):
    """An update that fails for a reason other than a budget."""

    group: str
    error: str  # as EKS names it
    cause: str
    remedy: str


class ManagedUpgrades:
    def is_present(self, cluster: Cluster) -> bool:
        return False  # it has no hook that runs for each pod

    def replace_nodes(self, run: Run, names: list[str]) -> list[str]:
        groups: dict[str, list[Node]] = {}
        for node in filter(None, map(run.cluster.nodes.get, names)):
            groups.setdefault(node.labels.get(MANAGED_GROUP, ""), []).append(node)
        others = groups.pop("", [])
        for name in sorted(groups):
            _Upgrade(run, name, groups[name]).carry_out()
        return [node.name for node in others]


class _Upgrade:
    def __init__(self, run: Run, name: str, old: list[Node]) -> None:
        self.run, self.cluster, self.name, self.old = run, run.cluster, name, old
        self.size = len(self.cluster.nodes.select(f"{MANAGED_GROUP}={name}"))
        self.wanted = Counter(node.zone for node in old)
        self.new: dict[str, list[str]] = {zone: [] for zone in self.wanted}
        self.models = {node.zone: node for node in old}
        self.launch = launch_of(document_of(self.cluster, old[0]))
        self.at_once = self._max_unavailable()
        self.surge = max(2 * len(self.wanted), self.at_once)
        self.ledger = allocator_of(run).ledger if STATE in self.cluster.platform_state else None
        self.held = self.peak = self.ledger.total if self.ledger else 0
        self.free = dict(self.ledger.free) if self.ledger else {}
        self.least_free = dict(self.free)
        self.failure = ""

    def carry_out(self) -> None:
        if self._launch(list(islice(cycle(sorted(self.wanted)), self.surge))) and self._upgrade():
            self._scale_down()
        self.run.settle()
        record = MachineGroup(group=self.name, replace=len(self.old), blocked=bool(self.failure), causes=self._report())
        self.run.log.records.append(record)

    def _max_unavailable(self) -> int:
        if self.launch is None:
            reason = "estimate: no ClusterConfig gives its updateConfig, so it is taken to drain one node at a time"
            self.cluster.note(f"nodegroup/{self.name}", reason)
            return 1
        return min(max(scaled(self.launch.max_unavailable, self.size, round_up=False), 1), _MOST_UNAVAILABLE)

    def _launch(self, zones: list[str]) -> bool:
        """Returns whether all became Ready."""
        names = []
        for zone in zones:
            node = successor(self.run, self.models[zone])
            self.cluster.put_nodes([node])
            self.new[zone].append(node.name)
            names.append(node.name)
        self.run.settle()
        self._measure()
        broken = [node.name for node in filter(None, map(self.cluster.nodes.get, names)) if node.readiness != "True"]
        if broken:
            fault = (
                self.ledger.accounts[self.cluster.nodes.rows[broken[0]]].supply.addresses.fault if self.ledger else ""
            )
            remedy = "The old nodes are not drained. Cure the cause, and start the update again."
            self._fail("NodeCreationFailure", f"{listed(broken)} never become Ready: {fault}", remedy)
            self.cluster.remove_nodes(broken)
        return not broken

    def _upgrade(self) -> bool:
        waiting = [node.name for node in self.old]
        if self.run.seed:  # EKS picks at random; seed 0 takes them in order
            self.run.rng.shuffle(waiting)
        update_nodes(self.cluster, waiting, node_lifecycle.cordoned)
        zones = {node.name: node.zone for node in self.old}
        for start in range(0, len(waiting), self.at_once):
            batch = waiting[start : start + self.at_once]
            if self.launch and self.launch.forced:
                terminate(self.run, [node for node in self.old if node.name in batch])
            elif not self._empty(batch):
                return False
            self.cluster.remove_nodes(self._present(batch))
            short = Counter({zone: self.wanted[zone] - len(self.new[zone]) for zone in self.wanted})
            if not self._launch(list((Counter(zones[name] for name in batch) & short).elements())):
                return False
        return True

    def _empty(self, batch: list[str]) -> bool:
        cluster = self.cluster
        for _ in range(_DRAINS):
            live = [name for name in self._present(batch) if not node_lifecycle.down(cluster)[cluster.nodes.rows[name]]]
            drained = drain(self.run, live)
            self._measure()
            if not drained:
                stuck = listed(name for name in live if name in self.run.log.blocked)
                self.failure = f"fails with PodEvictionFailure, as {stuck} cannot be drained"
                return False
            pods = (pod for name in self._present(live) for pod in cluster.pods.on(cluster.nodes.rows[name]))
            back = [pod for pod in pods if is_evictable(pod)]
            if not back:
                return True
        self.run.log.drained |= {pod.node: False for pod in back}
        cause = f"the pods of {listed(pod.cls.owner for pod in back)} keep returning to the cordoned {back[0].node}"
        self._fail("PodEvictionFailure", cause, "Narrow their tolerations, so that a cordon keeps them off.")
        return False

    def _scale_down(self) -> None:
        """The Auto Scaling group sheds the surge one node at a time, and no budget can stop it for long."""
        log, cluster = self.run.log, self.cluster
        for zone, names in self.new.items():
            emptiest = sorted(self._present(names), key=lambda name: len(cluster.pods.on(cluster.nodes.rows[name])))
            for name in emptiest[: max(len(emptiest) - self.wanted[zone], 0)]:
                drain(self.run, self._present([name]))
                cluster.remove_nodes(self._present([name]))
                log.drained.pop(name, None)
                log.blocked.pop(name, None)
                self.run.settle()

    def _present(self, names: list[str]) -> list[str]:
        return [name for name in names if name in self.cluster.nodes.rows]

    def _measure(self) -> None:
        if self.ledger:
            self.peak = max(self.peak, self.ledger.total)
            self.least_free = {name: min(least, self.ledger.free[name]) for name, least in self.least_free.items()}

    def _fail(self, error: str, cause: str, remedy: str) -> None:
        self.failure = f"fails with {error}"
        self.run.log.records.append(UpgradeFailure(self.name, error, cause, remedy))

    def _report(self) -> list[str]:
        surge = f"surges by up to {count(self.surge, 'node')} in {count(len(self.wanted), 'zone')}"
        lines = [f"{surge}, and drains {self.at_once} at a time"]
        if self.peak > self.held:
            more = self.peak - self.held
            lines.append(f"needs about {more:,} more addresses at the peak, {self.peak:,} in the whole cluster")
        drawn = sorted((least, name) for name, least in self.least_free.items() if least < self.free[name])
        lines += [f"{name} falls from {self.free[name]:,} free to {least:,}" for least, name in drawn[:_MOST_SUBNETS]]
        return lines + ([self.failure] if self.failure else [])
