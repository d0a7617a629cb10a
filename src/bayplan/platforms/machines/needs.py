"""Before anything moves: what each group has to do, and how much hardware that takes."""

from collections.abc import Collection, Iterator, Mapping

from bayplan.platforms.machines.hardware import Affinity, Hardware
from bayplan.platforms.machines.hardware_pool import hardware_of
from bayplan.platforms.machines.model import Cause, Fleet, Key, Machine, MachineGroupSpec
from bayplan.platforms.machines.records import Shortage, Work


def all_work(fleet: Fleet, groups: Mapping[Key, MachineGroupSpec], hardware: Mapping[str, Hardware]) -> list[Work]:
    """For the groups that have any. A group that is no longer described goes to nothing."""
    work = [_work(fleet, group, _wanted(fleet, group), hardware) for group in groups.values()]
    work += [
        _work(fleet, own[-1].built, 0, hardware) for key, own in fleet.machines.items() if own and key not in groups
    ]
    return [each for each in work if each.create or each.replace or each.delete or each.causes]


def _wanted(fleet: Fleet, group: MachineGroupSpec) -> int:
    resized = fleet.resized.get(group.key)
    return resized.actual if resized and resized.written == group.count else group.count


def split(group: MachineGroupSpec, machines: tuple[Machine, ...]) -> tuple[list[Machine], list[Machine], list[Cause]]:
    """The outdated machines, the others, and why they are outdated."""
    changes = {built: group.changes_since(built) for built in dict.fromkeys(machine.built for machine in machines)}
    stale = [Cause(machine.stale, group.count_field._replace(path=())) for machine in machines if machine.stale]
    causes = {cause.text: cause for cause in (*stale, *(cause for each in changes.values() for cause in each))}
    outdated = [machine for machine in machines if machine.stale or changes[machine.built]]
    current = [machine for machine in machines if not (machine.stale or changes[machine.built])]
    return outdated, current, list(causes.values())


def _work(fleet: Fleet, group: MachineGroupSpec, count: int, hardware: Mapping[str, Hardware]) -> Work:
    machines = fleet.machines.get(group.key, ())
    outdated, current, causes = split(group, machines)
    if group.strategy.type != "RollingUpdate":
        outdated = [machine for machine in outdated if machine.stale]
    replace = min(len(outdated), max(count - len(machines) + len(outdated), 0))
    reusable = sum(_fits(group.hardware, machine, hardware) for machine in outdated)
    # A rollout gets by with one machine of surge, and with none if it may go below strength.
    surges = replace and reusable and not group.strategy.unavailable and not any(m.deleted for m in outdated)
    peak = count + bool(surges)
    spares = max(peak - (len(machines) - len(outdated) + reusable), 0) if group.hardware else 0
    create, delete = max(count - len(machines), 0), max(len(machines) - count, 0)
    causes = causes if len(current) < count else []
    return Work(group, fleet.title(group), count, create, replace, delete, causes, spares, group.key in fleet.under_way)


def _fits(affinity: Affinity | None, machine: Machine, hardware: Mapping[str, Hardware]) -> bool:
    own = hardware_of(machine, hardware)
    return bool(affinity and own and affinity.accepts(own))


def shortages(
    work: list[Work], spare: list[Hardware], freed: list[Hardware], starved: Collection[Key]
) -> Iterator[Shortage]:
    """By selector. `freed` is what shrinking groups gave back; `starved` are the groups left waiting."""
    by_affinity: dict[Affinity, list[Work]] = {}
    for each in work:
        if each.group.hardware and not each.group.paused and (each.spares or any(_preflight_needs(each))):
            by_affinity.setdefault(each.group.hardware, []).append(each)
    for affinity, sharing in by_affinity.items():
        have = sum(map(affinity.accepts, spare))
        supply = have + sum(map(affinity.accepts, freed))
        missing = sum(each.spares for each in sharing) - supply
        stalls = any(each.group.key in starved for each in sharing)
        if stalls and missing <= 0:  # a group with another selector took what these could have had
            missing = sum(each.spares for each in sharing if each.group.key in starved)
        stalls = stalls or any(each.spares > supply for each in sharing)  # it would, if it got that far
        required = _preflight_requires(sharing)
        refusal = f"minimum hardware count not met for selector '{affinity}': have {have}, require {required}"
        if missing > 0 or required > have:
            missing = max(missing, required - have)
            yield Shortage(affinity, sharing, have, missing, stalls, refusal if required > have else "")


def _preflight_requires(sharing: list[Work]) -> int:
    """Upstream checks rolls and scale-ups apart, and in each a later group's need overwrites an earlier one's."""
    rolls, growths = zip(*map(_preflight_needs, sharing), strict=True)
    return max(next(filter(None, reversed(needs)), 0) for needs in (rolls, growths))


def _preflight_needs(work: Work) -> tuple[int, int]:
    group = work.group
    if not group.preflight or work.under_way:
        return 0, 0
    checked = any(cause.preflight for cause in work.causes)
    return group.strategy.surge if checked else 0, work.create
