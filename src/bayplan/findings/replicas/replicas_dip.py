from collections.abc import Iterator

from bayplan.cluster.workloads import Workload
from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.kube.meta import FieldPath, value_at
from bayplan.platforms.replicas.horizontal import target_of
from bayplan.platforms.replicas.scalers import scalers

EXPLANATION = """\
A HorizontalPodAutoscaler or ScaledObject sets a workload's replicas, and applying its manifest lowers them. Pods are \
stopped at once, whatever the load, and the autoscaler starts new ones only afterwards. That happens on every apply \
while the manifest has `replicas`. It also happens when `replicas` is dropped from the manifest, which resets it to 1.

To be rid of it, first take `replicas` out of the record of the last apply, with `kubectl apply edit-last-applied`, \
and then out of the manifest. Until then, keep it at the present count.
"""


def check(context: Context) -> Iterator[Problem]:
    if context.before is None or not context.log.diffs:
        return
    for ref, scaler in scalers(context.cluster).items():
        workload, was = target_of(context.cluster, scaler), context.before.workloads.get(ref)
        diff = context.log.diffs.get(scaler.target)
        if not (workload and was and diff and diff.after):
            continue
        field = replicas_field(workload)
        if not field or (was.document and field not in diff.fields):
            continue
        written = value_at(diff.after.data, field)
        if written is None and was.document is None:  # the plan kept its count
            continue
        applied = 1 if written is None else written
        # A count from which the autoscaler never goes up, such as 0 under an HPA, is meant to stay.
        if applied >= min(was.spec.replicas, scaler.peak(applied)):
            continue
        cause = "dropping replicas from its manifest" if written is None else "the replicas in its manifest"
        yield Problem(
            "warning",
            ref,
            f"{workload.name} falls from {was.spec.replicas:,} pods to {applied:,} until {scaler} reacts, "
            f"because of {cause}",
            pods=was.spec.replicas - applied,
            help="Take replicas out with kubectl apply edit-last-applied first, and then out of the manifest.",
            source=locate(diff.after, field),
        )


def replicas_field(workload: Workload) -> FieldPath:
    """In the object as its author writes it. Empty if a custom kind has none."""
    field = workload.traits.replicas_field
    return workload.translation.written_at(field) or () if workload.translation else field


RULE = Rule(
    "replicas-dip",
    "A manifest lowers a replica count that an autoscaler sets.",
    EXPLANATION,
    check,
    ("replicas-resized",),
    event=True,
)
