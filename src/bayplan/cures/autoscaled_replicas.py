"""Where an HPA or a ScaledObject sets the replica count: its bounds, and the manifest that fights it."""

from collections.abc import Iterator

from bayplan.cures.cure import NO_PLACE, Candidate, Case, Cure, Loss, Snippet
from bayplan.cures.pod_template import template_of
from bayplan.edits import Edit, Remove, Set
from bayplan.findings import pod_not_created
from bayplan.findings.replicas import replicas_dip
from bayplan.kube import merge
from bayplan.kube.change import Change
from bayplan.kube.document import Document
from bayplan.kube.meta import value_at
from bayplan.platforms.replicas.scalers import scalers
from bayplan.results.words import count, listed
from bayplan.simulation import editing


def lower_bounds(case: Case) -> Iterator[Candidate]:
    ref, context = case.finding.object, case.context
    scaler = scalers(context.cluster).get(ref)
    document = case.written(scaler.document) if scaler else None
    if scaler is None or document is None:
        return
    state, template = context.states[ref], template_of(case)
    if state.desired not in (scaler.least.replicas, scaler.most.replicas) or not 0 < state.running < state.desired:
        return
    paths = [bound.field for bound in (scaler.least, scaler.most) if state.running < bound.replicas <= state.desired]
    if any(path[0] != "spec" for path in paths):  # someone has pinned the count
        return
    edits = [Edit(document, tuple(Set(path, state.running) for path in paths))]
    if template and template.written(template.workload.traits.replicas_field) == state.desired:
        edits += template.edit(Set(template.workload.traits.replicas_field, state.running))
    yield Candidate(
        name="fewer-replicas",
        summary=f"lower {listed(str(path[-1]) for path in paths)} of {scaler} to {state.running}",
        loss=Loss.DROPPED,
        cost=f"it does without {count(state.desired - state.running, 'replica')} of {state.desired}",
        edits=edits,
        # A lower minimum that is rolled out to the cluster lets the count fall, once the load allows.
        beforehand=Change(scale={ref: state.running}) if case.step == 0 else Change(),
    )


def avoid_dip(case: Case) -> Iterator[Candidate]:
    template, before = template_of(case), case.context.before
    if template is None or before is None:
        return
    was = before.workloads[template.workload.ref]
    field, live = was.traits.replicas_field, editing.live_document(before, was.kind, was.id.ref)
    last, own_field = merge.last_applied(live) if live else None, replicas_dip.replicas_field(was)
    removal = template.edit(Remove(field)) if template.written(field) is not None else []
    if last is not None and value_at(last, own_field) is None:
        summary = "leave replicas out of the manifest"
        yield Candidate(name="leave-replicas-out", summary=summary, loss=Loss.NONE, edits=removal)
    elif last is not None:
        command = f"kubectl -n {was.namespace} apply edit-last-applied {was.kind.lower()}/{was.name}"
        yield Candidate(
            name="leave-replicas-out",
            summary="take replicas out of the record of the last apply, and leave it out of the manifest",
            loss=Loss.NONE,
            cost="without the first step, the count falls to 1",
            offer="on-request" if removal else "advice",
            edits=removal,
            snippets=[Snippet("before you apply, delete spec.replicas in", command)],
            meanwhile=Change(previous=[Edit(Document.of(last), (Remove(own_field),)).result()]),
        )
    yield Candidate(
        name="present-replicas",
        summary=f"set replicas to {was.spec.replicas}, the present count",
        loss=Loss.ROLLOUT,
        cost="it holds only until the autoscaler next goes higher",
        edits=template.edit(Set(field, was.spec.replicas)),
    )


CURES = (Cure((*NO_PLACE, pod_not_created.RULE), lower_bounds), Cure((replicas_dip.RULE,), avoid_dip))
