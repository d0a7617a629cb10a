from collections.abc import Iterator

from bayplan.cluster.workloads import Workload
from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.kube.meta import FieldPath, Labels
from bayplan.kube.spelling import closest
from bayplan.platforms.replicas import owners, proportional, scale_in, sizing
from bayplan.platforms.replicas.deletion_costs import takes_annotations
from bayplan.platforms.replicas.proportional import REPLICAS
from bayplan.platforms.replicas.scale_in import SCALE_IN
from bayplan.results.plan import Severity
from bayplan.results.words import agree, count

EXPLANATION = """\
A `bayplan/scale-in` or `bayplan/replicas` annotation, or the parameters of a cluster-proportional-autoscaler, will \
have no effect. The API server accepts any text there, so nothing fails when it is applied. The plan goes on without \
the setting, as the cluster would.

It is an error when the value cannot be read. It is a warning when the annotation is misspelt, is not in a \
Deployment's own metadata, has no preferred node affinity to follow, or stands back because something else sets the \
replica count or the pods' deletion cost.
"""
_OWN, _TEMPLATE = ("metadata", "annotations"), ("spec", "template", "metadata", "annotations")


def check(context: Context) -> Iterator[Problem]:
    taken = owners.other_owners(context.cluster)
    for workload, _ in context.workloads():
        if workload.document is None:
            continue
        annotations = workload.document.obj.metadata.annotations
        if takes_annotations(workload):
            yield from _scale_in(context, workload, annotations)
            yield from _replicas(workload, annotations, taken.get(workload.ref))
        yield from _misplaced(workload, annotations, _OWN)
        yield from _misplaced(workload, workload.spec.template.metadata.annotations, _TEMPLATE)
    for autoscaler in owners.autoscalers(context.cluster):
        try:
            sizing.read_setting(context.cluster, autoscaler)
            sizing.read_node_labels(autoscaler)
        except sizing.Mistake as mistake:
            message = f"the autoscaler {autoscaler.workload.name} scales nothing: {mistake.cause}"
            yield Problem("error", autoscaler.workload.ref, message, source=locate(mistake.document, mistake.field))


def _scale_in(context: Context, workload: Workload, annotations: Labels) -> Iterator[Problem]:
    try:
        if not scale_in.by_preference(annotations):
            return
    except ValueError as error:
        yield _ignored("error", workload, SCALE_IN, str(error))
        return
    if not workload.spec.template.spec.affinity.node_affinity.preferred:
        yield _ignored("warning", workload, SCALE_IN, "its pods have no preferred node affinity to follow")
    elif foreign := sum(scale_in.has_foreign_cost(pod.annotations) for pod in context.pods(workload)):
        cause = f"{count(foreign, 'pod')} {agree(foreign, 'has', 'have')} a deletion cost from another writer"
        yield _ignored("warning", workload, SCALE_IN, f"{cause}, which it leaves alone")


def _replicas(workload: Workload, annotations: Labels, owner: str | None) -> Iterator[Problem]:
    if REPLICAS not in annotations:
        return
    try:
        proportional.parse_annotation(annotations[REPLICAS])
    except ValueError as error:
        yield _ignored("error", workload, REPLICAS, str(error))
        return
    if owner:
        yield _ignored("warning", workload, REPLICAS, f"{owner} sets its replica count")


def _misplaced(workload: Workload, annotations: Labels, field: FieldPath) -> Iterator[Problem]:
    for key in annotations:
        meant = closest(key, (SCALE_IN, REPLICAS)) if key.startswith("bayplan") else None
        if meant is None:
            continue
        if (
            workload.traits.interchangeable and not workload.traits.rolls
        ):  # a Deployment copies its annotations to its ReplicaSets
            continue
        if not takes_annotations(workload):
            yield _ignored("warning", workload, key, "it works only on a Deployment", field)
        elif field == _TEMPLATE:
            yield _ignored(
                "warning", workload, key, "move it from the pod template to the Deployment's metadata", field
            )
        elif key != meant:
            yield _ignored("warning", workload, key, f"did you mean {meant}?")


def _ignored(severity: Severity, workload: Workload, key: str, cause: str, field: FieldPath = _OWN) -> Problem:
    message = f"{key} on {workload.name} is ignored: {cause}"
    return Problem(severity, workload.ref, message, source=locate(workload.document, (*field, key)))


RULE = Rule("scaling-ignored", "A scaling annotation or parameter has no effect.", EXPLANATION, check)
