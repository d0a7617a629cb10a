"""Machine by machine: claim hardware, join, drain under budgets, release."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count

from bayplan.cluster.pods import Pod
from bayplan.kube.node import Node
from bayplan.platforms.machines.cluster_api.groups import SKIP_DRAIN
from bayplan.platforms.machines.hardware import Hardware
from bayplan.platforms.machines.hardware_pool import hardware_of
from bayplan.platforms.machines.model import VERSION, Fleet, Key, Machine, MachineGroupSpec
from bayplan.platforms.machines.needs import split
from bayplan.platforms.machines.nodes import NodeMaker
from bayplan.platforms.machines.records import Work
from bayplan.simulation.draining import drain, is_evictable
from bayplan.simulation.run import Run

_DRAIN_LABEL = "cluster.x-k8s.io/drain"


@dataclass
class Progress:
    """One group's machines as its rollout goes on."""

    work: Work
    outdated: list[Machine]
    current: list[Machine]
    leaving: list[Machine] = field(default_factory=list)  # being deleted, with a drain that has not finished
    given_back: list[Hardware] = field(default_factory=list)
    starved: bool = False
    held: str = ""  # why it cannot start
    barred: str = ""  # why it can make no machine, though it can delete them

    @property
    def group(self) -> MachineGroupSpec:
        return self.work.group

    @property
    def machines(self) -> tuple[Machine, ...]:
        return (*self.leaving, *self.outdated, *self.current)

    @property
    def serving(self) -> int:
        return len(self.outdated) + len(self.current)

    @property
    def finished(self) -> bool:
        return not self.outdated and not self.leaving and len(self.current) == self.work.count

    @property
    def to_create(self) -> int:
        if self.barred:
            return 0
        count, surge = self.work.count, self.group.strategy.surge if self.outdated else 0
        room = min(count - len(self.current), count + surge - self.serving - len(self.leaving))
        return min(room, int(not self.leaving)) if self.group.control_plane else room

    @property
    def to_delete(self) -> int:
        spare = self.serving - self.work.count
        number = max(spare, min(spare + self.group.strategy.unavailable, len(self.outdated)))
        if self.group.control_plane:  # one at a time, and only once it is at strength
            return min(number, int(not self.leaving and spare >= 0))
        return number


def progress_of(work: Work, machines: tuple[Machine, ...]) -> Progress:
    outdated, current, _ = split(work.group, machines)
    if work.group.strategy.type != "RollingUpdate":
        current = [machine for machine in outdated if not machine.stale] + current
        outdated = [machine for machine in outdated if machine.stale]
    deleted = [machine for machine in outdated if machine.deleted]
    return Progress(work, [machine for machine in outdated if not machine.deleted], current, deleted)


class Rollout:
    """All groups at once, since they may compete for hardware. With `spare` None, there is taken to be enough."""

    def __init__(self, run: Run, fleet: Fleet, hardware: Mapping[str, Hardware], spare: list[Hardware] | None) -> None:
        self._run, self._home, self._hardware = run, fleet.home, hardware
        self._spare = None if spare is None else list(spare)
        self._numbers: dict[str, Iterator[int]] = {}
        self._last_gone: dict[Key, tuple[Node, MachineGroupSpec]] = {}

    def carry_out(self, groups: list[Progress]) -> None:
        moved = True
        while moved:
            active = [each for each in groups if not each.held and not awaited(each, groups)]
            # Deleting starts at once, while a new machine takes minutes to come up.
            results = [self._delete(each, min(each.serving - each.work.count, each.to_delete)) for each in active]
            results += [self._create(each) for each in active]
            self._run.settle()
            results += [self._delete(each, each.to_delete) for each in active if each.to_create <= 0 or each.starved]
            moved = any(results)

    def _create(self, progress: Progress) -> bool:
        group, wanted, cluster = progress.group, progress.to_create, self._run.cluster
        offers: list[Hardware | None] = [None] * wanted
        if group.hardware and self._spare is not None and wanted > 0:
            offers = list(group.hardware.ranked(self._spare)[:wanted])
            claimed = set(map(id, offers))
            self._spare = [each for each in self._spare if id(each) not in claimed]
        progress.starved = len(offers) < wanted
        if not offers:
            return False
        zones = [node.zone for machine in progress.current if (node := cluster.nodes.get(machine.node))]
        maker = NodeMaker(group, cluster.note, next(map(cluster.nodes.get, cluster.nodes.rows), None), zones)
        sibling, nodes = self._sibling(progress), []
        for hardware in offers:
            name = self._node_name(group, hardware) if group.key.cluster == self._home else ""
            nodes += [maker.node(name, hardware, sibling)] if name else []
            progress.current.append(Machine(group, name, hardware.name if hardware else ""))
        cluster.put_nodes(nodes)
        return True

    def _sibling(self, progress: Progress) -> tuple[Node, MachineGroupSpec] | None:
        """The node that is next to go, so that its successor is in its zone."""
        nodes = self._run.cluster.nodes
        machines = (machine for each in (progress.outdated, progress.current, progress.leaving) for machine in each)
        found = next(((node, m.built) for m in machines if (node := nodes.get(m.node))), None)
        return found or self._last_gone.get(progress.group.key)

    def _node_name(self, group: MachineGroupSpec, hardware: Hardware | None) -> str:
        rows = self._run.cluster.nodes.rows
        if hardware and hardware.name and hardware.name not in rows:
            return hardware.name
        numbers = self._numbers.setdefault(group.name, count(1))
        return next(name for number in numbers if (name := f"{group.name}-new{number}") not in rows)

    def _delete(self, progress: Progress, number: int) -> bool:
        """Start on this many more, outdated ones first, and try again with those that a budget kept."""
        for _ in range(number):
            progress.leaving.append(progress.outdated.pop(0) if progress.outdated else progress.current.pop())
        if not progress.leaving:
            return False
        blocked = self._drain(progress.group, progress.leaving)
        gone = [machine for machine in progress.leaving if machine.node not in blocked]
        progress.leaving = [machine for machine in progress.leaving if machine.node in blocked]
        self._release(progress, gone)
        return number > 0 or bool(gone)

    def _drain(self, group: MachineGroupSpec, machines: list[Machine]) -> set[str]:
        """Returns the nodes that must stay."""
        run = self._run
        names = [m.node for m in machines if _drains(group, m, run.cluster.nodes.get(m.node))]
        for name in names:
            run.log.blocked.pop(name, None)
        if not names or drain(run, names, _evictable):
            return set()
        blocked = {name for name in names if not run.log.drained[name]}
        if not group.has_drain_timeout:
            return blocked
        for name in blocked:
            del run.log.blocked[name], run.log.drained[name]
        run.cluster.note(
            group.ref, "a drain is blocked until its timeout; the node then goes with its pods still on it"
        )
        return set()

    def _release(self, progress: Progress, machines: list[Machine]) -> None:
        cluster = self._run.cluster
        for machine in machines:
            if node := cluster.nodes.get(machine.node):
                self._last_gone[progress.group.key] = node, machine.built
            if hardware := hardware_of(machine, self._hardware):
                progress.given_back.append(hardware)
                if self._spare is not None:
                    self._spare.append(hardware)
        if names := [machine.node for machine in machines if machine.node in cluster.nodes.rows]:
            cluster.remove_nodes(names)
            self._run.settle()


def awaited(progress: Progress, groups: list[Progress]) -> str:
    """The group that must have its new version first: the control plane, or in a topology an earlier worker group."""
    group = progress.group
    upgrading = [
        other.group
        for other in groups
        if other.group.key.cluster == group.key.cluster
        and any(cause.setting == VERSION for cause in other.work.causes)
        and not other.finished
    ]
    if not group.control_plane and any(other.control_plane for other in upgrading):
        return "the control plane"
    queue = [other for other in upgrading if other.upgrades_at_once and other.key.pool == group.key.pool]
    return queue[0].name if group in queue[group.upgrades_at_once :] else ""


def _drains(group: MachineGroupSpec, machine: Machine, node: Node | None) -> bool:
    annotations = machine.document.obj.metadata.annotations if machine.document else {}
    return node is not None and node.readiness != "Unknown" and not group.skips_drain and SKIP_DRAIN not in annotations


def _evictable(pod: Pod) -> bool:
    return is_evictable(pod) and pod.cls.labels.get(_DRAIN_LABEL) != "skip"
