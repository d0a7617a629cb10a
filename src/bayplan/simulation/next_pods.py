"""Trying admission on the next pod of each running workload, after a step that may have changed its answer."""

from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused, Workload
from bayplan.controllers.validating.policies import NOT_RUN
from bayplan.controllers.validating.request import to_store
from bayplan.kube.admission import BINDING, POLICY
from bayplan.kube.kinds import WORKLOAD_KINDS
from bayplan.simulation import validating
from bayplan.simulation.run import Run
from bayplan.simulation.what_if import WhatIf

_FOR_ALL_NAMESPACES = ("PriorityClass", "RuntimeClass", POLICY, BINDING)
_FOR_THEIR_OWN = ("ServiceAccount", "ResourceQuota", "LimitRange")


class Trap(NamedTuple):
    """A record of a refusal that the step sets up, and does not meet."""

    workload: Workload
    subject: str  # "pod", or "update"
    refused: Refused


def try_admission(run: Run, before: Cluster) -> None:
    exposed = _exposed(run, before)
    if exposed:
        now, earlier = WhatIf(run.cluster, run.hooks), WhatIf(before, run.hooks)
        for workload in exposed:
            trap, was = _trap(now, workload), before.workloads.get(workload.ref)
            if trap and not (was and _trap(earlier, was)):
                run.log.records.append(trap)
        run.cluster.not_modelled |= {note: None for note in now.cluster.not_modelled if NOT_RUN in note[1]}
    unrun = {ref: reason for ref, reason in run.cluster.not_modelled if NOT_RUN in reason}
    for target, diff in run.log.diffs.items():
        if (
            target.ref in unrun and diff.after and diff.fields
        ):  # a changed policy, which may be a trap for all that can be told
            run.log.not_simulated(target, unrun[target.ref])


def _exposed(run: Run, before: Cluster) -> list[Workload]:
    changed = [
        target
        for target, diff in run.log.diffs.items()
        if target.kind not in (*WORKLOAD_KINDS, "Pod", "Node") and (diff.action != "update" or diff.fields)
    ]
    everywhere = any(each.kind in _FOR_ALL_NAMESPACES or _may_be_read_by_policy(before, each.kind) for each in changed)
    namespaces = {each.name for each in changed if each.kind == "Namespace"}
    namespaces |= {each.namespace for each in changed if each.kind in _FOR_THEIR_OWN}
    if not (everywhere or namespaces):
        return []
    cluster = run.cluster
    reached = (each for each in cluster.workloads.values() if everywhere or each.namespace in namespaces)
    healthy = (each for each in reached if each.traits.simulated and each.ref not in cluster.not_created)
    return [each for each in healthy if any(pod.running for pod in cluster.pods.of(each.ref))]


def _may_be_read_by_policy(cluster: Cluster, kind: str) -> bool:
    """Custom kinds and ConfigMaps matter only as policies, or beside them."""
    policies = any(each == POLICY or ("." in each and "Policy" in each) for each in (kind, *cluster.objects.kinds()))
    return policies and ("." in kind or kind == "ConfigMap")


def _trap(trial: WhatIf, workload: Workload) -> Trap | None:
    pod = trial.manager.pod_class(*trial.manager.with_newest(workload))
    if isinstance(pod, Refused):
        return Trap(workload, "pod", pod)
    document = workload.document
    if (
        document
        and validating.is_judged(document.kind)
        and (refused := trial.manager.judge(to_store(document, document)))
    ):
        return Trap(workload, "update", refused)
    return None
