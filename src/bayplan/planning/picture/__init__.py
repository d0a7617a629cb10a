"""A plan with every node and pod, for drawing."""

from bayplan.planning.inputs import Inputs, Listener, read_inputs
from bayplan.planning.picture.departures import departures
from bayplan.planning.picture.fates import fates
from bayplan.planning.picture.findings import concerns, fixes
from bayplan.planning.picture.nodes import NodeIndex
from bayplan.planning.picture.pods import PodIndex
from bayplan.planning.picture.reasons import Reasons
from bayplan.planning.plan import plan_runs, seeds_from
from bayplan.planning.summary import grouping
from bayplan.results.picture import Frame, Picture


def picture(
    inputs: Inputs, *, seed: int = 0, runs: int = 1, group_by: str | None = None, listener: Listener | None = None
) -> Picture:
    """The same plan as `plan` gives, with where each pod is in each state, and why. It draws the first run."""
    listener = listener or Listener()
    question, pool_of = read_inputs(inputs, listener), grouping(group_by)
    reasons = Reasons(pool_of)
    plan, stages = plan_runs(question, seeds_from(seed, runs), pool_of, listener, reasons.observe)

    nodes = NodeIndex(stages, pool_of)
    pods = PodIndex(nodes, reasons)
    frames = []
    for stage, state in zip(stages, [plan.start, *plan.steps], strict=True):
        loads, removed = nodes.advance(stage.cluster)
        batches, gone = pods.advance(stage.cluster, state)
        frames.append(
            Frame(
                loads=loads,
                removed=removed,
                batches=batches,
                gone=gone,
                fates=fates(stage, state),
                departures=departures(stage, pods.numbers),
                concerns=concerns(stage, state, pods),
            )
        )
        listener.progress("Drawing", len(frames), len(stages))
    return Picture(
        plan=plan,
        fixes=fixes(question, stages, plan, len(nodes.berths) + len(pods.names), listener),
        nodes=nodes.berths,
        pods=pods.names,
        workloads=list(pods.workloads),
        reasons=list(reasons.numbers),
        frames=frames,
    )
