"""Bring the machines in line with what the objects now say, and log what that took."""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.kube.taints import untolerated
from bayplan.platforms.fields import UnknownEffect
from bayplan.platforms.machines import hardware_pool, needs
from bayplan.platforms.machines.cluster_api import preflight
from bayplan.platforms.machines.hardware import Hardware
from bayplan.platforms.machines.model import NOT_KNOWN, VERSION, Fleet, Key, Machine, MachineGroupSpec
from bayplan.platforms.machines.nodes import with_labels, with_taints
from bayplan.platforms.machines.objects import MACHINE_KIND, MachineObjects
from bayplan.platforms.machines.records import Barred, ControlPlaneRoll, Held, Shortage, Work
from bayplan.platforms.machines.rollout import Progress, Rollout, awaited, progress_of
from bayplan.results.plan import MachineGroup
from bayplan.results.words import count, listed
from bayplan.simulation.draining import is_evictable
from bayplan.simulation.log import Missing
from bayplan.simulation.run import Run

_ADD_HARDWARE = "Add hardware.csv with -c, or the output of kubectl get hardware -A -o yaml."


class Outcome(NamedTuple):
    fleet: Fleet
    records: list[object]
    unfinished: list[object]  # those of them that are made afresh when the rollout is taken up again


def converge(run: Run, fleet: Fleet, objects: MachineObjects, groups: Mapping[Key, MachineGroupSpec]) -> Outcome:
    cluster, hardware = run.cluster, objects.hardware
    fleet = _caught_up(cluster, fleet, objects, groups)
    spare = (
        hardware_pool.spares(fleet.machines, hardware, fleet.released) if hardware or fleet.out_of_hardware else None
    )
    work = needs.all_work(fleet, groups, hardware)
    rolling = [progress_of(each, fleet.machines.get(each.group.key, ())) for each in work]
    openings = [_before_starting(cluster, fleet, progress, groups) for progress in rolling]
    Rollout(run, fleet, hardware, spare).carry_out(rolling)
    fleet = dataclasses.replace(
        fleet,
        machines={**fleet.machines, **{progress.group.key: _afterwards(progress) for progress in rolling}},
        released=fleet.released | {each.name for progress in rolling for each in progress.given_back},
        under_way=fleet.under_way - {progress.group.key for progress in rolling if progress.finished},
    )
    outcome = Outcome(fleet, [], [])
    for progress, records in zip(rolling, openings, strict=True):
        records.append(_result(progress, rolling))
        outcome.records.extend(records)
        outcome.unfinished.extend(() if progress.finished else records)
    shortages = _hardware_records([each for each in rolling if each.group.key not in fleet.joining], spare)
    outcome.records.extend(shortages)
    outcome.unfinished.extend(each for each in shortages if isinstance(each, Shortage) and each.stalls)
    return outcome


def _caught_up(
    cluster: Cluster, fleet: Fleet, objects: MachineObjects, groups: Mapping[Key, MachineGroupSpec]
) -> Fleet:
    """After what needs no rollout: hardware that is first listed, what applies in place, deleted Machines."""
    machines = hardware_pool.assign_hardware(fleet.machines, objects.hardware, fleet.released, fleet.joining)
    for key, own in machines.items():
        pairs = zip(own, fleet.machines[key], strict=True)
        if rows := [new.hardware for new, old in pairs if new.hardware != old.hardware]:
            cluster.note(own[0].built.ref, f"estimate: its existing machines are taken to be {listed(rows)}")
        machines[key] = tuple(_deleted(machine, objects) for machine in own)
        if key in groups:
            machines[key] = _synced(cluster, groups[key], machines[key])
    joining = {key: each for key, each in fleet.joining.items() if objects.get(each.document.kind, each.document.ref)}
    given_up = {each.hardware for key, each in fleet.joining.items() if key not in joining}
    resized = {key: each for key, each in fleet.resized.items() if key in groups and groups[key].count == each.written}
    return dataclasses.replace(
        fleet, machines=machines, joining=joining, resized=resized, released=fleet.released | given_up
    )


def _deleted(machine: Machine, objects: MachineObjects) -> Machine:
    if machine.document and not objects.get(MACHINE_KIND, machine.document.ref):
        return machine.being_deleted()
    return machine


def _synced(cluster: Cluster, group: MachineGroupSpec, machines: tuple[Machine, ...]) -> tuple[Machine, ...]:
    """With the labels and taints that need no new machine. A setting that was not known is taken to be as it is now."""
    labels, taints, nodes = group.synced_labels, group.synced_taints, []
    for machine in machines:
        built, node = machine.built, cluster.nodes.get(machine.node)
        if node and (built.synced_labels, built.synced_taints) != (labels, taints):
            nodes.append(with_taints(with_labels(node, built.synced_labels, labels), built.synced_taints, taints))
    if nodes:
        cluster.put_nodes(nodes)
    synced = {}
    for built in dict.fromkeys(machine.built for machine in machines):
        learnt = {
            name: group.settings[name]
            for name, each in built.settings.items()
            if each.value is NOT_KNOWN and name in group.settings
        }
        settings = {**built.settings, **learnt}
        synced[built] = dataclasses.replace(built, synced_labels=labels, synced_taints=taints, settings=settings)
    return tuple(machine._replace(built=synced[machine.built]) for machine in machines)


def _before_starting(
    cluster: Cluster, fleet: Fleet, progress: Progress, groups: Mapping[Key, MachineGroupSpec]
) -> list[object]:
    """Hold a group that cannot start, and record what can only be seen while its old machines are there."""
    work, group = progress.work, progress.group
    records: list[object] = []
    if group.control_plane and work.replace and not group.paused:
        records.append(_control_plane_roll(cluster, progress))
    nodes = filter(
        None, (cluster.nodes.get(m.node) for m in progress.machines if group.control_plane and not m.deleted)
    )
    unready, joining = [node.name for node in nodes if node.readiness != "True"], fleet.joining.get(group.key)
    if group.paused:
        progress.held = "reconciliation is paused, so nothing happens until it is resumed"
    elif joining or unready:
        progress.held = f"it waits for {joining.document.name + ' to join' if joining else listed(unready)}"
        records.append(Held(work, joining, unready))
    elif (work.create or work.replace) and (failure := preflight.failure(group, groups.get(Key(group.key.cluster)))):
        progress.barred = failure
        records.append(Barred(work, failure))
    if group.strategy.type == "InPlace" and work.causes:
        cluster.note(group.ref, "an in-place upgrade is taken to move no pods")
        doubt = "InPlace is documented for new versions only, so whether that reaches the nodes is not known"
        if all(cause.setting != VERSION for cause in work.causes):
            records += [UnknownEffect(cause.field, doubt) for cause in work.causes if cause.setting]
    if work.under_way and any(cause.setting for cause in work.causes):
        reason = "the input does not show what its old machines were built from; if this goes back to that, they stay"
        cluster.note(group.ref, reason)
    if group.key.cluster != fleet.home:
        cluster.note(group.ref, "its nodes are in another cluster, whose pods and budgets are not in this plan")
    return records


def _control_plane_roll(cluster: Cluster, progress: Progress) -> ControlPlaneRoll:
    taints = tuple(taint for taint in progress.group.taints if taint.effect != "PreferNoSchedule")
    old = [*progress.outdated, *progress.leaving]
    nodes = list(filter(None, (cluster.nodes.get(machine.node) for machine in old)))
    was = nodes[0].spec.taints if nodes else old[0].built.taints
    new = [taint for taint in taints if taint not in was]
    pods = (pod for node in nodes if new for pod in cluster.pods.on(cluster.nodes.rows[node.name]))
    owners = {
        pod.cls.owner
        for pod in pods
        if (is_evictable(pod) or pod.cls.daemon)
        and untolerated(new, pod.cls.spec.tolerations, "NoSchedule", "NoExecute")
    }
    opens = not taints and bool(was)
    return ControlPlaneRoll(progress.work, bool(new), opens, sorted(owners))


def _result(progress: Progress, groups: list[Progress]) -> MachineGroup:
    work = progress.work
    causes = [cause.text for cause in work.causes] + _size_causes(work)
    if work.causes and work.group.strategy.type == "OnDelete":
        causes.append("with OnDelete, a machine is replaced only when someone deletes it")
    if not progress.finished and (progress.held or progress.barred):
        causes.append(progress.held or progress.barred)
    elif not progress.finished and (other := awaited(progress, groups)):
        causes.append(f"it waits for {other} to reach the new version")
    return MachineGroup(
        group=work.title,
        create=work.create,
        replace=work.replace,
        delete=work.delete,
        blocked=not progress.finished,
        causes=causes,
    )


def _size_causes(work: Work) -> list[str]:
    if not (work.create or work.delete):
        return []
    was = work.count - work.create + work.delete
    if work.count != work.group.count:
        return [f"it goes from {count(was, 'machine')} to {work.count or 'none'}"]
    return [f"{work.group.count_field} asks for {work.count}, and it has {was or 'none'}"]


def _hardware_records(groups: list[Progress], spare: list[Hardware] | None) -> list[object]:
    work = [progress.work for progress in groups]
    if spare is not None:
        freed = [each for progress in groups for each in progress.given_back[: progress.work.delete]]
        starved = {each.group.key for each in groups if each.starved}
        return list(needs.shortages(work, spare, freed, starved))
    return [
        Missing(
            each.group.ref,
            f"{each.title} needs {count(each.spares, 'spare machine')} with {each.group.hardware_wording}, "
            "and the input lists no hardware; the plan assumes that there is enough",
            _ADD_HARDWARE,
        )
        for each in (progress.work for progress in groups if not (progress.held or progress.barred))
        if each.spares
    ]


def _afterwards(progress: Progress) -> tuple[Machine, ...]:
    staying = [*progress.outdated, *progress.current]
    if progress.group.strategy.type == "InPlace" and not progress.held:
        staying = [machine._replace(built=progress.group) for machine in staying]
    return (*(machine.being_deleted() for machine in progress.leaving), *staying)
