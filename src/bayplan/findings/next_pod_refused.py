from collections.abc import Iterator
from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused, Workload
from bayplan.controllers.validating.request import to_store
from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.kube.admission import BINDING, POLICY
from bayplan.kube.kinds import WORKLOAD_KINDS
from bayplan.simulation.what_if import WhatIf

EXPLANATION = """\
Admission judges a pod only when it is created. The change leaves this workload's pods running, but the next one \
that it needs will be refused: at a rollout, a drain, a scale-up or the loss of a node. The usual causes are a deleted \
PriorityClass, RuntimeClass or ServiceAccount, a stricter Pod Security label, and a new policy, quota or LimitRange.

Change the workload in the same step, or hold that part of the change back until you have.
"""
_FOR_ALL_NAMESPACES = ("PriorityClass", "RuntimeClass", POLICY, BINDING)
_FOR_THEIR_OWN = ("ServiceAccount", "ResourceQuota", "LimitRange")


class _Trap(NamedTuple):
    subject: str
    refused: Refused


def check(context: Context) -> Iterator[Problem]:
    if context.before is None or not (exposed := _exposed(context, context.before)):
        return
    now, earlier = WhatIf(context.cluster, context.hooks), WhatIf(context.before, context.hooks)
    for workload in exposed:
        trap = _trap(now, workload)
        was = context.before.workloads.get(workload.ref)
        if trap and not (was and _trap(earlier, was)):
            yield Problem(
                "warning",
                workload.ref,
                f"{workload.name} keeps running, but its next {trap.subject} will be refused: {trap.refused.reason}",
                pods=context.states[workload.ref].running,
                help=trap.refused.help or "Change the workload in the same step, or hold this change back.",
                source=locate(trap.refused.by, ("spec",)) or context.locate_in_pod(workload, trap.refused.field),
            )
    context.cluster.not_modelled |= now.cluster.not_modelled  # a rule that could not be run may be a trap too


def _exposed(context: Context, before: Cluster) -> list[Workload]:
    """The running workloads whose admission the step may have changed."""
    changed = [target for target in context.log.diffs if target.kind not in (*WORKLOAD_KINDS, "Pod", "Node")]
    everywhere = any(each.kind in _FOR_ALL_NAMESPACES or _may_be_read_by_policy(before, each.kind) for each in changed)
    namespaces = {each.name for each in changed if each.kind == "Namespace"}
    namespaces |= {each.namespace for each in changed if each.kind in _FOR_THEIR_OWN}
    if not (everywhere or namespaces):
        return []
    return [
        workload
        for workload, state in context.workloads()
        if (everywhere or workload.namespace in namespaces) and workload.traits.simulated and state.running
        if workload.ref not in context.cluster.not_created
    ]


def _may_be_read_by_policy(cluster: Cluster, kind: str) -> bool:
    """A custom kind may be a policy itself."""
    return "." in kind or (kind == "ConfigMap" and any("Policy" in each for each in cluster.objects.kinds()))


def _trap(trial: WhatIf, workload: Workload) -> _Trap | None:
    pod = trial.manager.pod_class(*trial.manager.with_newest(workload))
    if isinstance(pod, Refused):
        return _Trap("pod", pod)
    document = workload.document
    if document and (refused := trial.manager.judge(to_store(document, document))):
        return _Trap("update", refused)
    return None


RULE = Rule("next-pod-refused", "A running workload's next pod would be refused.", EXPLANATION, check, event=True)
