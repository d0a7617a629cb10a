"""The pods and nodes that each finding of the picture is about, and its cure."""

from collections.abc import Iterable, Sequence

import numpy as np

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.findings.rules import NO_START
from bayplan.kube.document import InputError
from bayplan.kube.well_known import pool_of
from bayplan.planning.fix import RUNS, cure_search
from bayplan.planning.fix.allowance import Allowances
from bayplan.planning.inputs import Listener, Question
from bayplan.planning.picture.pods import Key, PodIndex
from bayplan.planning.stages import Stage
from bayplan.results.fix import Fix
from bayplan.results.picture import Concern
from bayplan.results.plan import Finding, Plan, State

# A page must stay nearly as quick as a plan, and each trial is a simulation. Sizes count nodes and pods.
_CURES_UP_TO = 10_000
_ALL_SEEDS_UP_TO = 1000
_GROUP_KINDS = ("nodegroup", "machinegroup", "machinedeployment", "kubeadmcontrolplane")


def fixes(question: Question, stages: Sequence[Stage], plan: Plan, size: int, listener: Listener) -> list[Fix] | None:
    """What `fix` would say, if that is cheap. The bound is one of size and not of time, so that pages stay alike."""
    states = [plan.start, *plan.steps]
    problems = {f.key for state in states for f in state.findings if f.severity != "note" and not f.waived}
    if not problems or size > _CURES_UP_TO:
        return None
    runs = RUNS if size <= _ALL_SEEDS_UP_TO else 1
    try:
        return cure_search(question, stages, plan.seed, listener, Allowances.brief(size), runs).run()
    except InputError as error:  # the plan stands without them
        listener.warn(f"the page shows no edits: {error}")
        return None


def concerns(stage: Stage, state: State, index: PodIndex) -> list[Concern]:
    not_created = {workload.ref: workload.not_created for workload in state.workloads}
    found = []
    for finding in state.findings:
        rows = _rows(stage.cluster, finding.object)
        keys: list[Key] = [pod.id for pod in _pods(stage, finding, rows)]
        if finding.code == "pod-not-created":
            keys = [(finding.object, serial) for serial in range(not_created.get(finding.object, 0))]
        # A pod that came and went within one step was never drawn.
        found.append(Concern(pods=[index.numbers[key] for key in keys if key in index.numbers], nodes=rows))
    return found


def _rows(cluster: Cluster, ref: str) -> list[int]:
    nodes, (kind, _, name) = cluster.nodes, ref.partition("/")
    if kind == "node":
        return [nodes.rows[name]] if name in nodes.rows else []
    if kind.partition(".")[0] not in _GROUP_KINDS:
        return []
    pools = nodes.column(pool_of, pool_of)
    members = pools.codes == pools.code_of.get(name.rpartition("/")[2], -1)
    return np.flatnonzero(members & nodes.present).tolist()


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
        case code if code in NO_START:
            return [pod for pod in pods if pod.cannot_start == NO_START[code]]
        case "pods-unready":
            return [pod for pod in pods if pod.running and not pod.ready]
        case "preference-not-met":
            return [pod for pod in pods if pod.missed_preference]
    return [pod for pod in pods if pod.pending]
