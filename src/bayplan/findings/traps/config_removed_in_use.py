from collections.abc import Iterator

from bayplan.cluster.configuration import describe, missing
from bayplan.findings.context import Context
from bayplan.findings.rule import Problem, Rule
from bayplan.kube.configuration import CONFIG_KINDS

EXPLANATION = """\
The step deletes a Secret or a ConfigMap, or drops one of its keys, and a running workload needs it. Its pods keep \
running. The next one, after a rollout, a drain or a scale-up, does not start (`config-missing`).

Keep it until the workload no longer refers to it, or mark the reference `optional: true`.
"""


def check(context: Context) -> Iterator[Problem]:
    before, cluster = context.before, context.cluster
    changed = {target for target in context.log.diffs if target.kind in CONFIG_KINDS}
    if before is None or not changed:
        return
    namespaces = {target.namespace for target in changed}
    for workload, state in context.workloads():
        namespace, spec = workload.namespace, workload.spec.template.spec
        if namespace not in namespaces or not state.running or workload.traits.finishes:
            continue
        lost = [need for need in missing(cluster, namespace, spec) if (need.kind, namespace, need.name) in changed]
        lost = [need for need in lost if need not in missing(before, namespace, spec)]
        if lost:
            first, *others = dict.fromkeys(describe(cluster, namespace, need) for need in lost)
            yield Problem(
                "warning",
                workload.ref,
                f"the next pod of {workload.name} will not start: after this step, {first}",
                details=others,
                help="Keep it until the workload no longer refers to it.",
                source=context.locate_in_pod(workload, lost[0].field),
            )


RULE = Rule(
    "config-removed-in-use", "A Secret, ConfigMap or key goes while pods need it.", EXPLANATION, check, event=True
)
