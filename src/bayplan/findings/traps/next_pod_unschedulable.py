from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.findings.context import Context, Stuck
from bayplan.findings.rule import Problem, Rule
from bayplan.kube.node import Node
from bayplan.kube.well_known import is_transient
from bayplan.scheduler.diagnosis import obstacles
from bayplan.scheduler.scheduler import profile_for
from bayplan.simulation.hooks import NodeSupplier
from bayplan.simulation.run import PodPlacer
from bayplan.simulation.what_if import WhatIf

EXPLANATION = """\
The step changes a node's labels or taints, or a Fargate profile, so that a running pod could not be placed again, \
there or anywhere else. Such rules are checked only at scheduling, so the pod stays. Its replacement, after a rollout \
or an eviction, will be Pending.

Change the workload's node selection or tolerations in the same step, or keep the label or the profile.
"""


def check(context: Context) -> Iterator[Problem]:
    if context.before is None:
        return
    then, now = _NextPods(context, context.before), _NextPods(context, context.cluster)
    for pod in _affected(context, context.before):
        workload, state = context.cluster.workloads[pod.cls.owner], context.states[pod.cls.owner]
        old = context.before.pods.current(pod)
        if old and not state.pending and (cause := now.obstacle(workload, pod)) and not then.obstacle(workload, old):
            yield Problem(
                "warning",
                workload.ref,
                f"{workload.name} keeps running, but its next pod has nowhere to go: {cause}",
                help="Change its node selection or tolerations in the same step, or keep what it relies on.",
                source=context.locate_in_pod(workload),
            )


def _affected(context: Context, before: Cluster) -> list[Pod]:
    """One pod of each workload that is on a changed node, or that a platform placed by its own objects."""
    cluster = context.cluster
    kept = [row for row in cluster.nodes.rows.values() if row < len(before.nodes)]
    rows = [row for row in kept if _marks_differ(before.nodes[row], cluster.nodes[row])]
    pods = [pod for row in rows for pod in cluster.pods.on(row)]
    if any("." in target.kind for target in context.log.diffs):
        pods += [pod for pod in cluster.pods if profile_for(cluster, pod.cls) is None]
    by_owner = {pod.cls.owner: pod for pod in pods if pod.running and not pod.cls.daemon}
    workloads = filter(None, map(cluster.workloads.get, by_owner))
    return [
        by_owner[workload.ref] for workload in workloads if workload.traits.simulated and workload.traits.replicated
    ]


def _marks_differ(old: Node, new: Node) -> bool:
    if old is new:
        return False
    added = (taint for taint in new.spec.taints if taint not in old.spec.taints)
    return old.labels != new.labels or not all(map(is_transient, added))


class _NextPods:
    def __init__(self, context: Context, cluster: Cluster) -> None:
        self._context, self._cluster = context, cluster

    @cached_property
    def _trial(self) -> WhatIf:
        return WhatIf(self._cluster, self._context.hooks)

    def obstacle(self, workload: Workload, pod: Pod) -> str | None:
        """Why this pod's replacement would stay Pending."""
        trial, hooks = self._trial, self._context.hooks
        cluster, cls = trial.cluster, self._next_class(workload, pod)
        if profile_for(cluster, cls) is None:
            reasons = (placer.explain(cluster, replace(pod, cls=cls)) for placer in hooks.all(PodPlacer))
            return next(filter(None, reasons), None)
        with trial.lifted(pod):
            cycle = trial.cycle(cls)
            if cycle.feasible.any() or any(
                each.would_add_node(cluster, hooks, cls) for each in hooks.all(NodeSupplier)
            ):
                return None
            cause = self._context.cause(Stuck([pod], cycle, obstacles(cycle, cluster.nodes.present)))
        return cause if cls is pod.cls else f"it no longer goes to {pod.cls.spec.scheduler_name}, and {cause}"

    def _next_class(self, workload: Workload, pod: Pod) -> PodClass:
        """Admission sent the pod to another scheduler, and may not do so again."""
        if profile_for(self._cluster, pod.cls) is not None or workload.newest is None:
            return pod.cls
        admitted = self._trial.manager.pod_class(workload, workload.newest)
        return admitted if isinstance(admitted, PodClass) else pod.cls


RULE = Rule(
    "next-pod-unschedulable", "A running workload's next pod has nowhere to go.", EXPLANATION, check, event=True
)
