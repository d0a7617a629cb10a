"""What a step does to each node's machine, beyond what the node itself shows."""

from collections.abc import Iterator

from bayplan.kube.well_known import pool_of
from bayplan.planning.stages import Stage
from bayplan.results.picture import Fate, Mark
from bayplan.results.plan import MachineGroup, State
from bayplan.simulation.log import Replacing

_DONE: dict[str, Mark] = {"replace": "replaced", "remove": "removed"}
_HELD: dict[str, Mark] = {"replace": "to be replaced", "remove": "to be removed"}


def fates(stage: Stage, state: State) -> list[Fate]:
    """One for each node at most. What replaces a node says more than the drain that is part of it."""
    rows = stage.cluster.nodes.rows | stage.before.nodes.rows
    found = {fate.node: fate for fate in _drains(stage, rows)}
    for record in stage.log.of(Replacing):
        found |= {rows[name]: _replacement(stage, rows[name], []) for name in record.nodes if name in rows}
    for group in state.machines:
        found |= {fate.node: fate for fate in _of_machines(stage, group)}
    for each in state.disruptions:
        for name in rows.keys() & each.nodes:
            found[rows[name]] = Fate(node=rows[name], mark=_DONE[each.action], causes=each.causes)
        for name in rows.keys() & each.blocked:
            found[rows[name]] = Fate(
                node=rows[name], mark=_HELD[each.action], causes=[*each.causes, each.blocked[name]]
            )
    return [found[row] for row in sorted(found)]


def _drains(stage: Stage, rows: dict[str, int]) -> Iterator[Fate]:
    for name, done in stage.log.drained.items():
        if name in rows and stage.cluster.nodes.present[rows[name]]:
            yield Fate(node=rows[name], mark="drained" if done else "drain blocked", causes=[])


def _of_machines(stage: Stage, group: MachineGroup) -> Iterator[Fate]:
    """A group only counts its machines, so a node is marked where the counts leave no doubt."""
    if not group.replace:
        return
    before, name = stage.before.nodes, group.group.rpartition("/")[2]
    members = [row for row in before.rows.values() if pool_of(before[row]) == name]
    for row in members:
        certain = group.replace >= len(members) if stage.cluster.nodes.present[row] else not group.delete
        if certain:
            yield _replacement(stage, row, group.causes)


def _replacement(stage: Stage, row: int, causes: list[str]) -> Fate:
    return Fate(node=row, mark="to be replaced" if stage.cluster.nodes.present[row] else "replaced", causes=causes)
