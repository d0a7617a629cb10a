"""What breaks when any one node, zone or pool is lost, or drained?"""

from collections.abc import Callable

from bayplan.cluster.state import Cluster
from bayplan.findings import pod_lost
from bayplan.findings.context import Context
from bayplan.findings.rules import DAMAGE, find
from bayplan.kube.change import Change
from bayplan.kube.document import InputError
from bayplan.kube.node import ZONE_LABELS, Node
from bayplan.kube.well_known import pool_of
from bayplan.planning.inputs import Inputs, Listener, read_inputs
from bayplan.planning.stages import Stage, advance, stages_of
from bayplan.planning.summary import context_of, workload_state
from bayplan.planning.workers import in_order
from bayplan.platforms import HOOKS
from bayplan.results.base import Gap
from bayplan.results.plan import RANK, Finding, WorkloadState
from bayplan.results.survive import Loss, Survival
from bayplan.simulation.draining import is_evictable

_UNITS: dict[str, Callable[[Node], str | None]] = {
    "node": lambda node: node.name,
    "zone": lambda node: node.zone or None,
    "pool": pool_of,
}


def survive(
    inputs: Inputs,
    *,
    by: str = "node",
    drain: bool = False,
    seed: int = 0,
    jobs: int = 1,
    listener: Listener | None = None,
) -> Survival:
    """Lose or drain each unit in turn, each on a fork of the cluster as it is after the change, if there is one.

    A long sweep is shared among up to `jobs` processes, with the same result.
    """
    listener = listener or Listener()
    base = stages_of(read_inputs(inputs, listener), seed, listener)[-1]
    context = context_of(base, None)
    known = find(context, None, DAMAGE)
    units, losses, gaps = list(_units(base.cluster, by).items()), [], dict(base.cluster.not_modelled)
    hooks = HOOKS.pinned(base.cluster)
    base.cluster.workloads.per_node()  # found once here, so that each fork inherits the answer
    at_stake = {ref: state for ref, state in context.states.items() if not _goes_with_node(base.cluster, ref)}

    def lose(number: int) -> tuple[Loss, dict[tuple[str, str], None]]:
        name, nodes = units[number]
        change = Change(drain=nodes) if drain else Change(fail=_selection(base.cluster, by, name, nodes))
        stage = advance(base.cluster, change, seed, Listener(), hooks=hooks)
        return _loss(name, len(nodes), stage, at_stake, known), stage.cluster.not_modelled

    if base.cluster.server:  # processes could share neither its connection nor its limit
        jobs = 1
    for loss, its_gaps in in_order(lose, len(units), jobs):
        losses.append(loss)
        gaps |= its_gaps
        listener.progress("Trying each loss", len(losses), len(units))
    return Survival(
        action="drain" if drain else "fail",
        by=by,
        losses=sorted(losses, key=_badness),
        not_modelled=[Gap(object=ref, reason=reason) for ref, reason in sorted(gaps)],
    )


def _units(cluster: Cluster, by: str) -> dict[str, list[str]]:
    unit_of = _UNITS.get(by, lambda node: node.labels.get(by))
    units: dict[str, list[str]] = {}
    for node in cluster.nodes.all():
        if (name := unit_of(node)) is not None:
            units.setdefault(name, []).append(node.name)
    if not units:
        raise InputError("the cluster has no nodes" if by == "node" else f"no node has a {by} label")
    return units


def _selection(cluster: Cluster, by: str, unit: str, nodes: list[str]) -> list[str]:
    """A zone is lost by its label, which tells autoscalers that more than its machines has failed."""
    zonal = by in ("zone", *ZONE_LABELS)
    selectors = (f"{key}={unit}" for key in ZONE_LABELS if zonal)
    return next(([each] for each in selectors if set(cluster.nodes.select(each)) == set(nodes)), nodes)


def _loss(name: str, nodes: int, stage: Stage, before: dict[str, WorkloadState], known: list[Finding]) -> Loss:
    """Only the workloads that the loss touched are looked at, so that a sweep costs little more than its moves."""
    cluster, log = stage.cluster, stage.log
    touched = [cluster.workloads[ref] for ref in sorted(log.touched) if ref in before]
    states = {workload.ref: workload_state(stage, workload, before[workload.ref].ready) for workload in touched}
    findings = [f for f in find(Context(cluster, stage.before, log, HOOKS, states, pool_of), known, DAMAGE) if f.new]
    # Whether an unknown controller replaces a pod that it had tied to a node, `pod-lost` alone speaks of.
    unsure = {f.object for f in findings if f.code == pod_lost.RULE.code}
    states = {w.ref: states[w.ref] for w in touched if w.traits.bare or w.ref not in unsure}
    dropped = [
        state for ref, state in states.items() if before[ref].ready and state.desired and not state.lowest_available
    ]
    fewer = {ref: min(before[ref].ready, state.desired) - state.ready for ref, state in states.items()}
    return Loss(
        name=name,
        nodes=nodes,
        severity=max(
            (finding.severity for finding in findings if not finding.waived), key=RANK.__getitem__, default=None
        ),
        down=[state.ref for state in dropped if not state.ready],
        interrupted=[state.ref for state in dropped if state.ready],
        unplaced={ref: pods for ref, pods in fewer.items() if pods > 0},
        blocked=[node for node, done in log.drained.items() if not done],
        findings=findings,
    )


def _goes_with_node(cluster: Cluster, ref: str) -> bool:
    """A DaemonSet's pod or a static one serves only its own node, so nothing is lost with it."""
    return all(pod.node and not is_evictable(pod) for pod in cluster.pods.of(ref))


def _badness(loss: Loss) -> tuple[object, ...]:
    counts = (len(loss.down), len(loss.blocked), sum(loss.unplaced.values()), len(loss.interrupted))
    return (-RANK.get(loss.severity or "", -1), *(-count for count in counts), loss.name)
