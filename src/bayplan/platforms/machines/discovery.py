"""The machines that exist at the start: from Machines if the input has them, else from Nodes, else from counts."""

from collections.abc import Callable, Mapping
from datetime import datetime
from itertools import count

from bayplan.kube.node import Node
from bayplan.platforms.machines import node_matching
from bayplan.platforms.machines.anywhere.spec import specs
from bayplan.platforms.machines.cluster_api.status import NO_HARDWARE, SeenGroup, SeenMachine, seen_groups
from bayplan.platforms.machines.hardware_pool import assign_hardware
from bayplan.platforms.machines.model import Fleet, Joining, Key, Machine, MachineGroupSpec, Resized
from bayplan.platforms.machines.objects import MachineObjects
from bayplan.results.words import count as counted

JOINS_WITHIN = 1800  # seconds; a machine that has had no Node for longer is taken to be stuck
_UNDER_WAY = "a rollout was under way when the input was captured"


class FleetDiscovery:
    """`nodes` is None when the input has none, and the machines' nodes are to be named here."""

    def __init__(
        self,
        objects: MachineObjects,
        groups: Mapping[Key, MachineGroupSpec],
        nodes: list[Node] | None,
        note: Callable[[str, str], None],
        captured_at: float = 0,
    ) -> None:
        self._objects, self._groups, self._note, self._captured_at = objects, groups, note, captured_at
        self._invent, self._nodes = nodes is None, {node.name: node for node in nodes or ()}
        self._seen = seen_groups(objects)
        self._owned = {each.owner: each.name for each in objects.hardware.values() if each.owner}
        self._home = self._find_home()
        self._joining: dict[Key, Joining] = {}
        self._released: set[str] = set()
        self._out_of_hardware = False

    def fleet(self) -> Fleet:
        claimed = {machine.node for seen in self._seen.values() for machine in seen.machines}
        claimed |= {name for seen in self._seen.values() for name in seen.nodes}
        members = node_matching.assign(
            [node for node in self._nodes.values() if node.name not in claimed],
            [group for key, group in self._groups.items() if key.cluster == self._home],
            self._objects.hardware,
        )
        machines, resized = {}, {}
        for key, group in self._groups.items():
            seen, nodes = self._seen.get(key), members.get(key, [])
            if seen:
                nodes += [self._nodes[name] for name in seen.nodes if name in self._nodes]
            wanted = seen.wanted if seen and seen.wanted is not None else max(group.count, len(nodes))
            machines[key] = self._machines(group, seen, nodes, wanted)
            if wanted != group.count:  # an autoscaler's doing, or the spec is out of date
                resized[key] = Resized(group.count, wanted)
            if wanted != group.count and group.count_field.written is not None:
                self._note(group.ref, f"it has {counted(wanted, 'machine')}, though its spec says {group.count}")
        machines = assign_hardware(machines, self._objects.hardware, self._released, self._joining)
        return Fleet(
            self._home,
            self._named(machines) if self._invent else machines,
            self._joining,
            resized,
            frozenset(self._released),
            frozenset(key for key, group in self._groups.items() if _unsettled(self._seen.get(key), machines[key])),
            self._out_of_hardware,
        )

    def _find_home(self) -> str:
        independent = {name for name, spec in specs(self._objects).items() if spec.self_managed}
        clusters = sorted({key.cluster for key in self._groups}, key=lambda name: (name not in independent, name))
        if self._invent:
            return next(iter(clusters), "")
        placed = [(key.cluster, m.node) for key, seen in self._seen.items() for m in seen.machines if m.node]
        evidence = [cluster for cluster, node in placed if node in self._nodes]
        evidence += [
            node.metadata.annotations.get(node_matching.CLUSTER_ANNOTATION, "") for node in self._nodes.values()
        ]
        elsewhere = {cluster for cluster, _ in placed}
        return next(filter(None, evidence), "") or next((name for name in clusters if name not in elsewhere), "")

    def _machines(
        self, group: MachineGroupSpec, seen: SeenGroup | None, nodes: list[Node], wanted: int
    ) -> tuple[Machine, ...]:
        if seen and seen.machines:
            self._out_of_hardware |= seen.said == NO_HARDWARE
            return self._from_machines(group, seen)
        joined = wanted
        if seen and seen.replicas is not None:
            joined = min(max(seen.ready, len(nodes), seen.outdated), seen.replicas) or min(seen.replicas, wanted)
            if joined < seen.replicas:
                self._without_node(group, Joining(seen.document, seen.said, self._age(seen.since)))
        if group.key.cluster == self._home and len(nodes) < joined and not self._invent:
            reason = f"{len(nodes)} of its {counted(joined, 'node')} were found in the input; the others hold no pods"
            self._note(group.ref, reason)
        nodes = sorted(nodes, key=lambda node: _timestamp(node.metadata.creation_timestamp))
        machines = [Machine(group, node.name, self._hardware_of(node)) for node in nodes]
        machines += [Machine(group)] * (joined - len(nodes))
        return tuple(self._stale(m) if seen and i < seen.outdated else m for i, m in enumerate(machines))

    def _from_machines(self, group: MachineGroupSpec, seen: SeenGroup) -> tuple[Machine, ...]:
        machines = []
        for index, each in enumerate(seen.machines):
            node = self._nodes.get(each.node)
            hardware = self._owned.get(each.infrastructure) or self._owned.get(each.document.name, "")
            if not each.node:
                self._without_node(group, Joining(each.document, each.said, self._age(each.since), hardware))
                continue
            name = each.node if node or (self._invent and group.key.cluster == self._home) else ""
            machine = Machine(group, name, hardware or (self._hardware_of(node) if node else ""), "", each.document)
            outdated = index < seen.outdated if each.outdated is None else each.outdated
            machine = self._stale(machine, each) if outdated else machine
            machines.append(machine.being_deleted() if each.document.obj.metadata.deletion_timestamp else machine)
        return tuple(machines)

    def _without_node(self, group: MachineGroupSpec, joining: Joining) -> None:
        """Leave it out, for the rollout to make again, unless it is stuck for a reason that the rollout lacks."""
        listed = bool(self._objects.hardware)
        if joining.said == NO_HARDWARE and not joining.hardware:
            self._out_of_hardware = True
        elif joining.seconds is not None and joining.seconds < JOINS_WITHIN and (joining.hardware or not listed):
            self._released.add(joining.hardware)
            self._note(group.ref, "its newest machine has no Node yet; it is assumed to join")
        elif joining.hardware or not (listed and group.hardware):
            self._joining[group.key] = joining

    def _stale(self, machine: Machine, seen: SeenMachine | None = None) -> Machine:
        """With the reason for the rollout, where the old machine shows it."""
        group, node = machine.built, self._nodes.get(machine.node)
        if group.strategy.type != "RollingUpdate":
            return machine
        if seen and seen.version and not seen.version.lstrip("v").startswith(group.version.lstrip("v")):
            return machine._replace(stale=f"{_UNDER_WAY}, from {seen.version} to {group.version}")
        if lacking := [taint for taint in group.taints if node and taint not in node.spec.taints]:
            return machine._replace(stale=f"{_UNDER_WAY}: new nodes get the taint {lacking[0]}, which the old lack")
        return machine._replace(stale=_UNDER_WAY)

    def _hardware_of(self, node: Node) -> str:
        name = node_matching.hardware_name(node)
        return name if name in self._objects.hardware else ""

    def _age(self, since: datetime | None) -> float | None:
        return self._captured_at - since.timestamp() if since and self._captured_at else None

    def _named(self, machines: dict[Key, tuple[Machine, ...]]) -> dict[Key, tuple[Machine, ...]]:
        taken = {machine.node for each in machines.values() for machine in each} | self._objects.hardware.keys()

        def named(group: MachineGroupSpec) -> tuple[Machine, ...]:
            names = (name for number in count(1) if (name := f"{group.name}-{number}") not in taken)
            own = tuple(m._replace(node=m.node or m.hardware or next(names)) for m in machines[group.key])
            taken.update(machine.node for machine in own)
            return own

        return machines | {key: named(group) for key, group in self._groups.items() if key.cluster == self._home}


def _unsettled(seen: SeenGroup | None, machines: tuple[Machine, ...]) -> bool:
    if seen is None:
        return False
    return any(machine.stale for machine in machines) or max(len(seen.machines), seen.replicas or 0) > len(machines)


def _timestamp(time: datetime | None) -> float:
    return time.timestamp() if time else 0
