from collections.abc import Iterator

from bayplan.cluster.configuration import describe, missing
from bayplan.controllers.kubelet import NO_CONFIGURATION
from bayplan.findings.context import Context
from bayplan.findings.rule import Problem, Rule
from bayplan.findings.starting.held import held_pods, subject

EXPLANATION = """\
A pod needs a Secret, a ConfigMap or a key of one that is not there. It is bound, and stays in \
CreateContainerConfigError or ContainerCreating until that exists.

A key is missing when the input has the object without it. An object is missing when the change deletes it, or when \
the cluster's files list its kind in that namespace: they have other Secrets there, or the ConfigMap \
`kube-root-ca.crt`. A live cluster's Secrets are never read. Nothing is missing that an ExternalSecret, a \
SealedSecret, a Certificate or another custom resource may make.

Create it, correct the name, or mark the reference `optional: true`.
"""


def check(context: Context) -> Iterator[Problem]:
    cluster = context.cluster
    for workload, pods in held_pods(context, NO_CONFIGURATION):
        needs = missing(cluster, workload.namespace, pods[-1].cls.spec)
        first, *others = dict.fromkeys(describe(cluster, workload.namespace, need) for need in needs)
        yield Problem(
            "error",
            workload.ref,
            f"{subject(workload, pods)} cannot start: {first}",
            len(pods),
            others,
            "Create it, correct the name, or mark the reference optional.",
            context.locate_in_pod(workload, needs[0].field),
        )


RULE = Rule(
    "config-missing",
    "A pod needs a Secret, ConfigMap or key that is missing.",
    EXPLANATION,
    check,
    ("config-removed-in-use",),
    damage=True,
    no_start=NO_CONFIGURATION,
)
