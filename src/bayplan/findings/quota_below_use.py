from collections.abc import Iterator

from bayplan.cluster.state import Cluster
from bayplan.controllers import object_quota
from bayplan.controllers.quota import Quotas
from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.kube.document import Document
from bayplan.kube.policy import ResourceQuota
from bayplan.kube.quantity import format_quantity
from bayplan.results.words import listed

EXPLANATION = """\
The change sets a ResourceQuota below what its namespace already uses. Nothing is evicted, so all looks well. But \
whatever the quota counts cannot be created until use falls below it, and that includes the replacement for a pod \
that a drain or a rollout removes.

Raise the quota to cover present use and a rollout's surge, or scale down first.
"""


def check(context: Context) -> Iterator[Problem]:
    for target, diff in sorted(context.log.diffs.items()):
        quota = context.cluster.objects.get(target.kind, target.ref) if target.kind == "ResourceQuota" else None
        if quota is None:
            continue
        hard = quota.view(ResourceQuota).spec.hard
        known = overdrawn(context.before, diff.before) if context.before and diff.before else {}
        earlier = diff.before.view(ResourceQuota).spec.hard if diff.before else {}
        over = {
            name: used
            for name, used in overdrawn(context.cluster, quota).items()
            if name not in known or hard[name] < earlier[name]
        }
        if over:
            amounts = (
                f"{format_quantity(name, used)} of {format_quantity(name, hard[name])} {name}"
                for name, used in over.items()
            )
            yield Problem(
                "warning",
                quota.ref,
                f"quota {quota.name} is below what namespace {quota.namespace} already uses ({listed(amounts)}), "
                "so what is removed cannot be replaced",
                help="Raise the quota, or scale down first.",
                source=locate(quota, ("spec", "hard", next(iter(over)))),
            )


def overdrawn(cluster: Cluster, quota: Document) -> dict[str, int]:
    """The use of each thing that is over its limit."""
    spec = quota.view(ResourceQuota).spec
    of_pods, of_objects = Quotas(cluster).used(quota), object_quota.used(cluster, quota.namespace)
    used = of_pods if spec.all_scopes else of_pods | of_objects
    return {name: used[name] for name, hard in sorted(spec.hard.items()) if used[name] > hard}


RULE = Rule("quota-below-use", "A quota is set below what is in use.", EXPLANATION, check, event=True)
