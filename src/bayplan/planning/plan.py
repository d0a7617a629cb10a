"""What will this change do?"""

from collections.abc import Sequence

from bayplan.cluster.state import Cluster
from bayplan.findings import waivers
from bayplan.kube.change import Change
from bayplan.planning import variation
from bayplan.planning.inputs import Inputs, Listener, Question, read_inputs
from bayplan.planning.stages import Stage, load, simulate
from bayplan.planning.summary import PoolOf, grouping, summarise
from bayplan.results.base import Gap
from bayplan.results.plan import Plan, State
from bayplan.scheduler.scheduler import Observer


def plan(
    inputs: Inputs, *, seed: int = 0, runs: int = 1, group_by: str | None = None, listener: Listener | None = None
) -> Plan:
    """Predict the effect of a change. With several runs, it shows the first and says what differed in the others."""
    listener = listener or Listener()
    return plan_runs(read_inputs(inputs, listener), seeds_from(seed, runs), grouping(group_by), listener)[0]


def seeds_from(first: int, runs: int) -> range:
    if runs < 1:
        raise ValueError("runs must be at least 1")
    return range(first, first + runs)


def plan_runs(
    question: Question, seeds: range, pool_of: PoolOf, listener: Listener, observer: Observer | None = None
) -> tuple[Plan, list[Stage]]:
    """The plan over these seeds, and the stages of the first run, which alone is observed."""
    given = load(question.cluster, question.changes)
    first, stages = plan_once(given, question.changes, seeds[0], pool_of, listener, observer)
    others = [plan_once(given, question.changes, seed, pool_of, listener)[0] for seed in seeds[1:]]
    return variation.combine([first, *others]) if others else first, stages


def plan_once(
    given: Cluster,
    changes: Sequence[Change],
    seed: int,
    pool_of: PoolOf,
    listener: Listener,
    observer: Observer | None = None,
) -> tuple[Plan, list[Stage]]:
    """The plan for one seed, and the simulated stages behind it."""
    stages = list(simulate(given, changes, seed, listener, observer))
    states: list[State] = []
    for stage in stages:
        states.append(summarise(stage, states[-1] if states else None, pool_of))
    last = stages[-1].cluster
    pools = {node.name: pool_of(node) for node in last.nodes.by_row}
    unused = waivers.unused((stage.cluster, state.findings) for stage, state in zip(stages, states, strict=True))
    result = Plan(
        start=states[0],
        steps=states[1:],
        not_modelled=gaps_of(last),
        node_pools=pools,
        seed=seed,
        unused_waivers=unused,
    )
    return result, stages


def gaps_of(cluster: Cluster) -> list[Gap]:
    return [Gap(object=ref, reason=reason) for ref, reason in sorted(cluster.not_modelled)]
