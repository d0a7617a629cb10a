from collections.abc import Iterator

from bayplan.cluster.state import Cluster
from bayplan.cluster.storage import CLAIM
from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.kube.storage import Claim
from bayplan.results.words import agree, listed

EXPLANATION = """\
The step deletes a StorageClass that claims or claim templates still use. Bound volumes keep working, but can no \
longer be expanded. A new claim, such as that of a StatefulSet's next replica, stays Pending, and so does its pod.

Keep the class until nothing names it.
"""


def check(context: Context) -> Iterator[Problem]:
    before, cluster = context.before, context.cluster
    if before is None:
        return
    for target, diff in context.log.diffs.items():
        if target.kind != "StorageClass" or diff.action != "delete":
            continue
        templates = (ref for ref, claim in _templates(cluster) if _loses(before, cluster, claim, target.name))
        claims = (each for each in cluster.objects.all(CLAIM) if _loses(before, cluster, each.view(Claim), target.name))
        if users := list(dict.fromkeys([*templates, *(claim.ref for claim in claims)])):
            yield Problem(
                "warning",
                target.ref,
                f"StorageClass {target.name} is deleted while {listed(users)} {agree(len(users), 'uses', 'use')} it: "
                "new claims will stay Pending, and bound ones cannot grow",
                help="Keep the class until nothing names it.",
                source=locate(diff.before),
            )


def _templates(cluster: Cluster) -> Iterator[tuple[str, Claim]]:
    for workload in cluster.workloads.values():
        ephemeral = (
            each.ephemeral.volume_claim_template for each in workload.spec.template.spec.volumes if each.ephemeral
        )
        for template in (*workload.spec.volume_claim_templates, *ephemeral):
            yield workload.ref, Claim(metadata=template.metadata, spec=template.spec)


def _loses(before: Cluster, after: Cluster, claim: Claim, name: str) -> bool:
    """One that asks for the default class is content with a new default."""
    return before.storage.class_name(claim) == name and after.storage.storage_class(claim) is None


RULE = Rule("storage-class-removed-in-use", "A StorageClass is deleted while in use.", EXPLANATION, check)
