"""How many more replicas fit, and what runs out first?"""

import dataclasses
from collections import Counter
from functools import partial

import numpy as np
from msgspec.structs import replace

from bayplan.cluster.attachments import ATTACHED_ELSEWHERE
from bayplan.cluster.nodes import Mask
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.controllers.kubelet import NO_CONFIGURATION, NO_DRIVER
from bayplan.kube.document import InputError
from bayplan.kube.traits import REPLICA_SET
from bayplan.planning.inputs import Inputs, Listener, read_inputs, to_ref
from bayplan.planning.next_jobs import with_next_jobs
from bayplan.planning.plan import gaps_of
from bayplan.planning.stages import stages_of
from bayplan.planning.summary import PoolOf, grouping
from bayplan.platforms import HOOKS
from bayplan.platforms.eks.allocator import NO_ADDRESS
from bayplan.results.capacity import Capacity, PoolCapacity, Shortage
from bayplan.results.words import listed
from bayplan.scheduler.cycle import Cycle
from bayplan.scheduler.diagnosis import obstacles
from bayplan.scheduler.framework import Check, Limit
from bayplan.scheduler.plugins.node_resources_fit import ResourceFit
from bayplan.scheduler.scheduler import profile_for
from bayplan.simulation import gaps
from bayplan.simulation.hooks import NodeSupplier
from bayplan.simulation.run import Run
from bayplan.simulation.steps import did_you_mean
from bayplan.simulation.what_if import MOST_PODS, WhatIf

# By the cause that keeps a bound pod from starting: what has run out, and what more pods would meet.
_NO_START = {
    NO_ADDRESS: ("addresses", "get no IP"),
    ATTACHED_ELSEWHERE: ("volume attachment", "find their volume attached to another node"),
    NO_DRIVER: ("CSI driver", "find no driver for their volume"),
    NO_CONFIGURATION: ("configuration", "lack a Secret, ConfigMap or key"),
}
_STOPPED = f"the search, which stops at {MOST_PODS:,} pods, the most that Kubernetes supports in a cluster"
_CONSTRAINTS = {
    "NodeUnschedulable": "cordon",
    "TaintToleration": "taints",
    "NodeAffinity": "node selection",
    "NodePorts": "host ports",
    "PodTopologySpread": "topology spread",
    "InterPodAffinity": "pod affinity",
}


def capacity(
    inputs: Inputs, ref: str, *, seed: int = 0, group_by: str | None = None, listener: Listener | None = None
) -> Capacity:
    """Add replicas, after the change if there is one, until no more run. Nothing is preempted and no node is added."""
    listener = listener or Listener()
    question = read_inputs(inputs, listener)
    question, (typed,) = with_next_jobs(question, [to_ref(ref, question.namespace)])
    last = stages_of(question, seed, listener)[-1]
    ref = last.cluster.refs.printed(typed)
    run = WhatIf(last.cluster, HOOKS, seed, progress=partial(listener.progress, "Adding replicas"))
    before, cluster = last.cluster, run.cluster
    bounded = run.fill(_scalable(run, ref))
    gaps.note_step(cluster, HOOKS, run.log)
    had, has = _running(before, ref), _running(cluster, ref)
    if not bounded:
        runs_out = "nothing in the cluster: each pod gets a node of its own"
        return Capacity(
            ref=ref, running=had.total(), more=None, runs_out=runs_out, pools=[], not_modelled=gaps_of(cluster)
        )
    if _would_get_node(cluster, ref):
        cluster.note(ref, "only the present nodes count; an autoscaler would add more, as --scale shows")
    pools = _pools(cluster, ref, had, has, grouping(group_by))
    more = max(has.total() - had.total(), 0)
    return Capacity(
        ref=ref,
        running=had.total(),
        more=more,
        at_least=more >= MOST_PODS,
        runs_out=_STOPPED if more >= MOST_PODS else _runs_out(cluster, ref, pools),
        pools=pools,
        not_modelled=gaps_of(cluster),
    )


def _scalable(run: Run, ref: str) -> Workload:
    """The workload, in a form whose controller makes any number of its newest pods at once."""
    cluster = run.cluster
    workload = cluster.workloads.get(ref)
    if workload is None:
        raise InputError(f"{ref} is not in the cluster{did_you_mean(ref, cluster.workloads)}")
    if workload.traits.per_node:
        raise InputError(f"{ref} runs one pod on each node, so it has no replicas to add")
    if workload.traits.identity:
        spec = replace(workload.spec, pod_management_policy="Parallel")
        return dataclasses.replace(workload, spec=spec, absent_from=frozenset())
    workload, newest = run.manager.with_newest(workload)
    run.manager.pod_class(workload, newest)  # admitted, and remembered, as the kind that it really is
    return dataclasses.replace(workload, traits=REPLICA_SET)


def _running(cluster: Cluster, ref: str) -> Counter[int]:
    return Counter(pod.row for pod in cluster.pods.of(ref) if pod.running)


def _would_get_node(cluster: Cluster, ref: str) -> bool:
    pod = next((pod for pod in cluster.pods.of(ref) if pod.pending), None)
    suppliers = HOOKS.present(cluster).all(NodeSupplier)
    return pod is not None and any(each.would_add_node(cluster, HOOKS, pod.cls) for each in suppliers)


def _next_cycle(cluster: Cluster, ref: str) -> Cycle | None:
    pod = max((pod for pod in cluster.pods.of(ref) if pod.pending), key=lambda pod: pod.id, default=None)
    profile = profile_for(cluster, pod.cls) if pod else None
    return Cycle(cluster, pod.cls, profile) if pod and profile and not pod.cls.spec.scheduling_gates else None


def _pools(cluster: Cluster, ref: str, had: Counter[int], has: Counter[int], pool_of: PoolOf) -> list[PoolCapacity]:
    nodes, cycle = cluster.nodes, _next_cycle(cluster, ref)
    pods = cluster.pods.of(ref)
    stranded = {cause: nodes.only(pod.node for pod in pods if pod.cannot_start == cause) for cause in _NO_START}
    column = nodes.column(pool_of, pool_of)
    pools = []
    for code, name in enumerate(column.values):
        member = nodes.present & (column.codes == code)
        if rows := np.flatnonzero(member).tolist():
            running, limits = sum(had[row] for row in rows), _shortages(cycle, member, stranded)
            more = max(sum(has[row] for row in rows) - running, 0)
            pools.append(PoolCapacity(pool=str(name), nodes=len(rows), running=running, more=more, limits=limits))
    return sorted(pools, key=lambda pool: (-pool.more, pool.pool))


def _shortages(cycle: Cycle | None, member: Mask, stranded: dict[str, Mask]) -> list[Shortage]:
    found = []
    for cause, (what, fate) in _NO_START.items():
        if count := int((member & stranded[cause]).sum()):
            detail = f"the scheduler would bind more pods there, and they would {fate}"
            found.append(Shortage(what=what, nodes=count, detail=detail))
            member = member & ~stranded[cause]
    if cycle:
        for check, rows in obstacles(cycle, member):
            found.append(Shortage(what=_name(cycle, check), nodes=len(rows), detail=check.summary(rows)))
    return sorted(found, key=lambda shortage: -shortage.nodes)


def _name(cycle: Cycle, check: Check) -> str:
    if isinstance(check, ResourceFit):
        return "pod slots" if check.resource == "pods" else check.resource
    plugin = next(name for name, checks in cycle.by_plugin.items() if check in checks)
    return _CONSTRAINTS.get(plugin, "volumes")


def _runs_out(cluster: Cluster, ref: str, pools: list[PoolCapacity]) -> str:
    """Of the limits, those that more pods use up come before those that barred a node from the start."""
    cycle = _next_cycle(cluster, ref)
    if cycle is None:
        refused = cluster.not_created.get(ref)
        return refused.reason if refused else "the scheduler does not place its pods"
    consumable = {_name(cycle, check) for check in cycle.checks if isinstance(check, Limit)}
    consumable |= {"volumes", *(what for what, _ in _NO_START.values())}
    nodes: Counter[str] = Counter()
    for shortage in (shortage for pool in pools for shortage in pool.limits):
        nodes[shortage.what] += shortage.nodes
    ranked = [what for what, _ in nodes.most_common()]
    return listed([what for what in ranked if what in consumable] or ranked) or "nodes"
