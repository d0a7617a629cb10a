"""When machines roll: at the start, after their objects change, and when a step resizes or replaces them."""

import dataclasses
from collections.abc import Mapping

from bayplan.cluster.memory import Slot
from bayplan.cluster.state import Cluster
from bayplan.controllers import node_lifecycle
from bayplan.kube.document import Document
from bayplan.platforms.fields import Field, UnknownEffect, as_applied
from bayplan.platforms.machines import validation
from bayplan.platforms.machines.discovery import FleetDiscovery
from bayplan.platforms.machines.groups import read_groups
from bayplan.platforms.machines.model import MUST_BE_ODD, Fleet, Key, MachineGroupSpec, Resized
from bayplan.platforms.machines.objects import CAPI_CLUSTER, STATE, MachineObjects, is_relevant, revision
from bayplan.platforms.machines.sync import converge
from bayplan.simulation.log import Missing
from bayplan.simulation.run import Run

_FOLLOWED: Slot[tuple[object, ...]] = Slot()  # the revision of the objects that were last followed
_UNFINISHED: Slot[list[object]] = Slot()  # the records of unfinished work
_AT_REST: Slot[tuple[object, ...] | None] = Slot()  # a revision for which there was nothing to do
_REPLACED = "its nodes are replaced on request"


def review(run: Run, documents: list[Document]) -> list[Document]:
    cluster = run.cluster
    fleet = cluster.platform_state.get(STATE)
    kept = validation.judge(run, fleet, documents)
    if fleet is None:  # whatever this change describes is new, so the nodes in the input are not its own
        groups = read_groups(MachineObjects.of(cluster, plus=kept))
        if groups and cluster.nodes.rows and not any(group.control_plane for group in groups.values()):
            message = "the input has no Cluster API objects, so these groups are taken to be new"
            run.log.records.append(Missing(next(iter(groups.values())).ref, message, "Add the live ones with -c."))
        if groups:
            cluster.platform_state[STATE] = Fleet("" if cluster.nodes.rows else next(iter(groups)).cluster, {})
    else:
        cluster.platform_state[STATE] = _with_defaulted_counts(cluster, fleet, kept)
    # Done outside `reconcile`, a rollout's drains get the help of autoscalers.
    run.later.append(lambda: _follow_if_present(run))
    return kept


def _with_defaulted_counts(cluster: Cluster, fleet: Fleet, manifests: list[Document]) -> Fleet:
    """A group whose count is left to the autoscaler keeps the size that it has, brought within its bounds."""
    given = {each.id: each for each in manifests if is_relevant(each.kind)}
    objects = MachineObjects.of(cluster, plus=(as_applied(cluster, each) for each in given.values()))
    resized = dict(fleet.resized)
    for key, group in read_groups(objects).items():
        document, path = group.count_field
        left_open = group.bounds or document.kind == CAPI_CLUSTER
        if left_open and key in fleet.machines and document.id in given and not group.anywhere:
            was = resized[key].actual if key in resized else len(fleet.machines[key])
            least, most = group.bounds or (was, was)
            if Field(given[document.id], path).written is None:
                resized[key] = Resized(group.count, min(max(was, least), most))
    return dataclasses.replace(fleet, resized=resized)


def _follow_if_present(run: Run) -> None:
    if STATE in run.cluster.platform_state:
        follow(run)


def follow(run: Run) -> bool:
    """Roll the machines, unless that has been done for the objects as they are. Returns whether it did."""
    cluster = run.cluster
    if node_lifecycle.down(cluster).any():
        cluster.note("machines", "a MachineHealthCheck may replace the machine of a node that is down")
    if revision(cluster) in (run.memos.get(_FOLLOWED), cluster.platform_state.get(_AT_REST)):
        return False
    objects = MachineObjects.of(run.cluster)
    groups = read_groups(objects)
    if not groups and STATE not in cluster.platform_state:
        run.memos[_FOLLOWED] = revision(cluster)
        return False
    _roll(run, _fleet(run.cluster, objects, groups), objects, groups)
    return True


def resize(run: Run, name: str, size: int) -> bool:
    objects = MachineObjects.of(run.cluster)
    groups = read_groups(objects)
    fleet = _fleet(run.cluster, objects, groups)
    group = next((group for group in groups.values() if fleet.title(group) == name), None)
    if group is None:
        return False
    if group.control_plane and size % 2 == 0:
        run.log.refuse(*group.count_field, MUST_BE_ODD)
    else:
        resized = {**fleet.resized, group.key: Resized(group.count, size)}
        _roll(run, dataclasses.replace(fleet, resized=resized), objects, groups)
    return True


def replace(run: Run, names: list[str]) -> list[str]:
    objects = MachineObjects.of(run.cluster)
    groups = read_groups(objects)
    fleet, chosen = _fleet(run.cluster, objects, groups), set(names)
    machines = {
        key: tuple(m._replace(stale=m.stale or _REPLACED) if m.node in chosen else m for m in own)
        for key, own in fleet.machines.items()
    }
    managed = {machine.node for own in machines.values() for machine in own}
    if managed & chosen:
        _roll(run, dataclasses.replace(fleet, machines=machines), objects, groups)
    return [name for name in names if name not in managed]


def _fleet(cluster: Cluster, objects: MachineObjects, groups: Mapping[Key, MachineGroupSpec]) -> Fleet:
    fleet = cluster.platform_state.get(STATE)
    return fleet or FleetDiscovery(objects, groups, cluster.nodes.all(), cluster.note, cluster.captured_at).fleet()


def _roll(run: Run, fleet: Fleet, objects: MachineObjects, groups: Mapping[Key, MachineGroupSpec]) -> None:
    cluster, log = run.cluster, run.log
    run.memos[_FOLLOWED] = revision(cluster)  # first, since every drain asks the reconcilers again
    outcome = converge(run, fleet, objects, groups)
    cluster.platform_state[STATE] = outcome.fleet
    cluster.platform_state[_AT_REST] = None if outcome.records else revision(cluster)
    superseded = set(map(id, run.memos.get(_UNFINISHED, [])))
    log.records[:] = [record for record in log.records if id(record) not in superseded] + outcome.records
    run.memos[_UNFINISHED] = outcome.unfinished
    _note_gaps(run, objects, groups)


def _note_gaps(run: Run, objects: MachineObjects, groups: Mapping[Key, MachineGroupSpec]) -> None:
    cluster = run.cluster
    for record in run.log.of(UnknownEffect):
        changed, path = record.field
        if changed.id in run.log.diffs:
            run.log.not_simulated(changed.id, "it may replace machines", path)
    for group in groups.values():
        for name in group.missing:
            cluster.note(group.ref, f"its {name} is not in the input, so what that asks of a machine is unknown")
        if group.anywhere and group.hardware_field is None:
            cluster.note(group.ref, "its machine config is not in the input, so the hardware that it needs is unknown")
    if run.log.drained:
        for document in objects.all("MachineDrainRule.cluster.x-k8s.io"):
            cluster.note(document.ref, "drain rules are not followed: the pods that it skips are evicted too")
