"""Fewer replicas or smaller requests. These hide a shortage more than they cure it, so they wait to be picked."""

from collections.abc import Iterator
from functools import partial

from bayplan.cures.cure import NO_PLACE, Candidate, Case, Cure, Loss
from bayplan.cures.pod_template import EditableTemplate, template_of
from bayplan.edits import Set
from bayplan.findings import daemonset_cannot_run
from bayplan.kube.meta import FieldPath
from bayplan.kube.quantity import parse_quantity
from bayplan.platforms.replicas.scalers import scalers
from bayplan.results.words import count, listed
from bayplan.scheduler.plugins.node_resources_fit import ResourceFit

_REPLICAS = ("spec", "replicas")
_PERCENT_A_STEP = 5
_MEBIBYTE = 1000 << 20  # in thousandths, as quantities are


def fewer_replicas(case: Case) -> Iterator[Candidate]:
    template = template_of(case)
    if template is None or template.workload.ref in scalers(case.context.cluster):
        return
    state = case.context.states[template.workload.ref]
    # If something else has set the count, the manifest's does not matter.
    if template.written(_REPLICAS) == state.desired and 0 < state.running < state.desired:
        yield Candidate(
            name="fewer-replicas",
            summary=f"lower replicas to {state.running}",
            loss=Loss.DROPPED,
            cost=f"it does without {count(state.desired - state.running, 'replica')} of {state.desired}",
            edits=template.edit(Set(_REPLICAS, state.running)),
        )


def smaller_requests(case: Case) -> Iterator[Candidate]:
    template = template_of(case)
    stuck = case.context.stuck(template.workload) if template else None
    if template is None or stuck is None:
        return
    short = [c.resource for c, _ in stuck.obstacles if isinstance(c, ResourceFit) and c.resource in ("cpu", "memory")]
    requests = {
        template.path("containers", index, "resources", "requests", resource): parse_quantity(written)
        for index in range(len(template.get("containers") or ()))
        for resource in short
        if (written := template.get("containers", index, "resources", "requests", resource))
    }
    most = 100 // _PERCENT_A_STEP - 1 if requests else 0
    if steps := case.least(partial(_cut, template, dict(requests)), most):
        yield _cut(template, dict(requests), steps)


def _cut(template: EditableTemplate, requests: dict[FieldPath, int], steps: int) -> Candidate:
    percent = steps * _PERCENT_A_STEP
    values = {path: _written(path[-1], milli * (100 - percent) // 100) for path, milli in requests.items()}
    return Candidate(
        name="smaller-requests",
        summary=f"cut its requests by {percent}%, to {listed(f'{value} {path[-1]}' for path, value in values.items())}",
        loss=Loss.DROPPED,
        cost="a pod that needs more than it requests is throttled or evicted first",
        edits=template.edit(*(Set(path, value) for path, value in values.items())),
    )


def _written(resource: str | int, milli: int) -> str:
    return f"{max(milli, 1)}m" if resource == "cpu" else f"{max(milli // _MEBIBYTE, 1)}Mi"


CURES = (
    Cure(NO_PLACE, fewer_replicas),
    Cure((*NO_PLACE, daemonset_cannot_run.RULE), smaller_requests, last_resort=True),
)
