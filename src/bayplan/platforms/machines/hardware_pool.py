"""Which hardware is taken, and which is spare."""

from collections.abc import Collection, Iterator, Mapping

from bayplan.platforms.machines.hardware import Affinity, Hardware
from bayplan.platforms.machines.model import Joining, Key, Machine

Machines = Mapping[Key, tuple[Machine, ...]]


def assign_hardware(
    machines: Machines, hardware: Mapping[str, Hardware], released: Collection[str], joining: Mapping[Key, Joining]
) -> dict[Key, tuple[Machine, ...]]:
    """Give hardware to the machines that are not known to have any.

    If some hardware shows an owner, only that is in use. Otherwise each group has the first that match.
    """
    taken = _held(machines) | {each.hardware for each in joining.values()}
    live = any(each.owner for each in hardware.values())
    free = {
        name: each
        for name, each in hardware.items()
        if name not in taken and name not in released and (each.owner or not live)
    }

    def assigned(group: tuple[Machine, ...]) -> Iterator[Machine]:
        offers: dict[Affinity, Iterator[Hardware]] = {}
        for machine in group:
            affinity = machine.built.hardware
            if affinity and not machine.hardware:
                if affinity not in offers:
                    offers[affinity] = iter(affinity.ranked(free.values()))
                if found := next((each for each in offers[affinity] if each.name in free), None):
                    machine = machine._replace(hardware=free.pop(found.name).name)
            yield machine

    return {key: tuple(assigned(group)) for key, group in machines.items()}


def hardware_of(machine: Machine, hardware: Mapping[str, Hardware]) -> Hardware | None:
    """What it runs on. Hardware that the input does not list has the labels that its group asked for."""
    if machine.built.hardware is None:
        return None
    return hardware.get(machine.hardware) or Hardware(machine.hardware, machine.built.hardware.labels, {})


def spares(machines: Machines, hardware: Mapping[str, Hardware], released: Collection[str]) -> list[Hardware]:
    taken = _held(machines)
    return [each for name, each in hardware.items() if name not in taken and (name in released or not each.owner)]


def _held(machines: Machines) -> set[str]:
    return {machine.hardware for group in machines.values() for machine in group}
