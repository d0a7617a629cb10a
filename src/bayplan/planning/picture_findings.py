"""The pods and nodes that each finding of the picture is about."""

from collections.abc import Iterable

import numpy as np

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.planning.picture_pods import Key, PodRoll
from bayplan.planning.stages import Stage
from bayplan.platforms import HOOKS
from bayplan.results.picture import Concern
from bayplan.results.plan import Finding, State


def concerns(stage: Stage, state: State, roll: PodRoll) -> list[Concern]:
    not_created = {workload.ref: workload.not_created for workload in state.workloads}
    found = []
    for finding in state.findings:
        rows = _rows(stage.cluster, finding.object)
        keys: list[Key] = [pod.id for pod in _pods(stage, finding, rows)]
        if finding.code == "pod-not-created":
            keys = [(finding.object, serial) for serial in range(not_created.get(finding.object, 0))]
        # A pod that came and went within one step was never drawn.
        found.append(Concern(pods=[roll.numbers[key] for key in keys if key in roll.numbers], nodes=rows))
    return found


def _rows(cluster: Cluster, ref: str) -> list[int]:
    nodes, (kind, _, name) = cluster.nodes, ref.partition("/")
    if kind == "node":
        return [nodes.rows[name]] if name in nodes.rows else []
    if ref in cluster.workloads:
        return []
    pools = nodes.column(HOOKS.pool_of, HOOKS.pool_of)
    members = pools.codes == pools.code_of.get(name.rpartition("/")[2], -1)
    return np.flatnonzero(members & nodes.present).tolist() if kind in ("nodegroup", "machinegroup") else []


def _pods(stage: Stage, finding: Finding, rows: list[int]) -> Iterable[Pod]:
    cluster, ref = stage.cluster, finding.object
    if ref.startswith("node/"):
        if finding.code == "drain-blocked" and (blocked := stage.log.blocked.get(ref.removeprefix("node/"))):
            return [denial.pod for denial in blocked.denials] or blocked.stuck
        return [pod for row in rows for pod in cluster.pods.on(row)]
    pods = cluster.pods.of(ref)
    return _singled_out(stage, finding) or [pod for pod in pods if not (pod.ready or pod.terminating)] or pods


def _singled_out(stage: Stage, finding: Finding) -> list[Pod]:
    """The pods of a workload that this kind of finding means, where they are not simply those that are not ready."""
    ref = finding.object
    pods = stage.cluster.pods.of(ref)
    match finding.code:
        case "pod-preempted":
            return [pod for each in stage.log.preemptions for pod in each.victims if pod.cls.owner == ref]
        case "pod-lost" | "downtime" | "scale-in-leaves-preferred-nodes":
            staying = {pod.id for pod in pods if not pod.terminating}
            return [pod for pod in stage.before.pods.of(ref) if pod.id not in staying]
        case "pod-without-ip":
            return [pod for pod in pods if pod.cannot_start]
        case "pods-unready":
            return [pod for pod in pods if pod.running and not pod.ready]
        case "preference-not-met":
            return [pod for pod in pods if pod.missed_preference]
    return [pod for pod in pods if pod.pending]
