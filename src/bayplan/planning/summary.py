"""A simulated stage, as a plan shows it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from bayplan.cluster.nodes import Mask
from bayplan.cluster.pods import count_ready
from bayplan.cluster.workloads import Workload
from bayplan.controllers import kubelet, node_lifecycle
from bayplan.controllers.registry import desired
from bayplan.findings.causes import with_causes
from bayplan.findings.context import Context, on_down_node
from bayplan.findings.rules import find
from bayplan.kube import well_known
from bayplan.kube.change import Change
from bayplan.kube.document import Document
from bayplan.kube.node import Node
from bayplan.planning.cost import bill_of, cost_change, cost_of
from bayplan.planning.stages import Stage
from bayplan.platforms import HOOKS
from bayplan.results.disruption import Disruption
from bayplan.results.plan import MachineGroup, ObjectChange, Pool, State, Usage, WorkloadState
from bayplan.results.words import listed
from bayplan.simulation.log import Cause

PoolOf = Callable[[Node], str]


def grouping(label: str | None) -> PoolOf:
    if label is None:
        return well_known.pool_of
    return lambda node: node.labels[label] or label if label in node.labels else f"no {label}"


def summarise(stage: Stage, earlier: State | None, pool_of: PoolOf) -> State:
    log, context = stage.log, context_of(stage, earlier.workloads if earlier else None, pool_of)
    bill = bill_of(stage.cluster)
    return State(
        change=describe(stage.change, context) if stage.change else "",
        workloads=list(context.states.values()),
        changes=[
            ObjectChange(object=stage.cluster.refs.of(diff.id), action=diff.action, effect=effect.name)
            for diff, effect, _ in context.changes
        ],
        cost=cost_of(bill),
        cost_change=cost_change(bill_of(stage.before), bill),
        drained=dict(sorted(log.drained.items())),
        machines=log.of(MachineGroup),
        disruptions=list(log.of(Disruption)),
        findings=with_causes(find(context, earlier.findings if earlier else None), log.of(Cause)),
        pools=_pools(stage, pool_of),
    )


def context_of(stage: Stage, earlier: Iterable[WorkloadState] | None, pool_of: PoolOf = well_known.pool_of) -> Context:
    """What the rules look at. `earlier` are the workloads of the state before, or None at the start."""
    workloads, ready_before = stage.cluster.workloads, {state.ref: state.ready for state in earlier or ()}
    states = {ref: workload_state(stage, workloads[ref], ready_before.get(ref)) for ref in sorted(workloads)}
    return Context(stage.cluster, None if earlier is None else stage.before, stage.log, HOOKS, states, pool_of)


def workload_state(stage: Stage, workload: Workload, ready_before: int | None) -> WorkloadState:
    cluster, log, ref = stage.cluster, stage.log, workload.ref
    pods = [pod for pod in cluster.pods.of(ref) if not pod.terminating]
    if workload.traits.per_node and node_lifecycle.down(cluster).any():
        pods = [pod for pod in pods if not on_down_node(cluster, pod)]
    nodes = Counter([pod.node for pod in pods if pod.node and not pod.cannot_start])
    pending, ready = len([pod for pod in pods if not pod.node]), count_ready(pods)
    held = sum(pod.cannot_start in kubelet.CAUSES for pod in pods) if cluster.held else 0
    newest, wanted = workload.newest, desired(cluster, workload)
    current = newest.hash if newest else None
    outdated = len([pod for pod in pods if pod.cls.revision != current]) if workload.traits.simulated else 0
    asked = sum(revision.replicas for revision in workload.revisions) if workload.traits.replica_sets else wanted
    return WorkloadState(
        ref=ref,
        desired=wanted,
        running=nodes.total(),
        pending=pending,
        without_ip=len(pods) - pending - nodes.total() - held,
        not_started=held,
        not_created=max(asked - len(pods), 1) if ref in cluster.not_created else 0,
        rollout="complete" if len(pods) == ready == wanted and not outdated else "stalled",
        nodes={name: nodes[name] for name in sorted(nodes)},
        ready=ready,
        outdated=outdated,
        created=log.created[ref],
        deleted=log.deleted[ref],
        lowest_available=min(ready, log.lowest_ready.get(ref, ready), ready if ready_before is None else ready_before),
    )


def describe(change: Change, context: Context) -> str:
    differing = {diff.id for diff, _, _ in context.changes}

    def named(documents: Sequence[Document]) -> str:
        """Of many, most are as they were, so those that differ come first."""
        ids = sorted((each.id for each in documents), key=lambda each: (each not in differing, each))
        return listed(map(context.cluster.refs.of, ids), most=1)

    parts = [f"apply {named(change.apply)}"] if change.apply else []
    parts += [f"prune {named(change.previous)}"] if change.previous and not change.apply else []
    parts += [f"scale {ref} to {replicas}" for ref, replicas in change.scale.items()]
    parts += ["autoscale to the peak"] if change.peak else []
    parts += [f"resize {group} to {size}" for group, size in change.resize.items()]
    parts += [f"taint {nodes} with {taint}" for nodes, taint in change.taint]
    for verb in ("delete", "restart", "cordon", "uncordon", "drain", "fail", "replace"):
        parts += [f"{verb} {listed(getattr(change, verb))}"] if getattr(change, verb) else []
    return listed(parts) or "apply nothing"


def _pools(stage: Stage, pool_of: PoolOf) -> list[Pool]:
    cluster, nodes = stage.cluster, stage.cluster.nodes
    names = np.array([pool_of(node) for node in nodes.by_row], dtype=object)
    cordoned = np.array([node.spec.unschedulable for node in nodes.by_row], dtype=bool)
    was_there = nodes.present.copy()
    was_there[: len(stage.before.nodes)] = stage.before.nodes.present
    was_there[len(stage.before.nodes) :] = False

    def pool(name: str, member: Mask) -> Pool:
        here = member & nodes.present
        usage = {
            resource: Usage(
                requested=sum(cluster.requested(resource)[here].tolist()),
                allocatable=sum(nodes.allocatable(resource)[here].tolist()),
            )
            for resource in ("cpu", "memory", "pods")
        }
        return Pool(
            name=name,
            nodes=int(here.sum()),
            cordoned=int((here & cordoned).sum()),
            down=int((here & node_lifecycle.down(cluster)).sum()),
            added=int((here & ~was_there).sum()),
            removed=int((member & was_there & ~nodes.present).sum()),
            **usage,
        )

    return [pool(name, names == name) for name in sorted(set(names[nodes.present | was_there]))]
