from collections.abc import Iterator

from bayplan.findings.context import Context, locate
from bayplan.findings.replicas.replicas_resized import basis
from bayplan.findings.replicas.room import shortage
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.replicas.sizing import annotated_wishes
from bayplan.results.words import count
from bayplan.simulation.what_if import WhatIfScaled

EXPLANATION = """\
A Deployment's `bayplan/replicas` annotation asks for more replicas than can be placed, counting the nodes that an \
autoscaler could add. The count stops at what fits, so no pod is Pending, but each replica carries more load than the \
formula intends. Lack of room never lowers the count.

Add nodes that it can use, turn a required node selector into a preference, or change the formula.
"""


def check(context: Context) -> Iterator[Problem]:
    cluster = context.cluster
    for wish in annotated_wishes(cluster):
        workload = cluster.workloads[wish.ref]
        if (short := wish.replicas - workload.spec.replicas) <= 0:
            continue
        trial = WhatIfScaled(cluster, context.hooks, wish.ref)
        trial.grow(wish.replicas)
        cause, details = shortage(context, trial)
        yield Problem(
            "warning",
            wish.ref,
            f"{workload.name} needs {count(wish.replicas, 'replica')} for {basis(wish)}, "
            f"but is held at {workload.spec.replicas:,}: {cause}",
            pods=short,
            details=details,
            help=f"Make room for {short:,} more, or let it use other nodes.",
            source=locate(wish.setting.document, wish.setting.field),
        )


RULE = Rule("replicas-held-back", "Cluster size calls for more replicas than fit.", EXPLANATION, check)
