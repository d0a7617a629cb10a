"""What a resource of the kubernetes, kubectl or helm provider does to its objects."""

from bayplan.kube.diff import Diff
from bayplan.kube.document import Document
from bayplan.kube.kinds import ObjectId
from bayplan.platforms.iac import RELEASE_NAME, RELEASE_NAMESPACE, manifests
from bayplan.platforms.iac.outcome import Outcome
from bayplan.platforms.iac.resources import Gap, Resource
from bayplan.simulation import editing
from bayplan.simulation.run import Run

# A release's attributes that only say how Helm runs, or what it did.
_NOT_RENDERED = {"id", "metadata", "status", "resources", "resource_names", "manifest", "description", "timeout"}
_NOT_RENDERED |= {"timeouts", "wait", "wait_for_jobs", "skip_await", "atomic", "cleanup_on_fail", "max_history", "lint"}
_NOT_RENDERED |= {"verify", "keyring", "create_namespace", "repository_username", "repository_password", "checksum"}
_RENDER = {
    "terraform": "Set experiments = { manifest = true } in the helm provider, so that the plan holds the objects.",
    "pulumi": "Use a Chart, whose objects are in the preview, or give the output of helm template with -f.",
}


def change_objects(run: Run, outcome: Outcome, resource: Resource, applied: dict[ObjectId, Document]) -> None:
    """`applied` are the step's objects. Those of this resource become edits of the live ones."""
    before, after, gaps = manifests.objects_of(resource)
    outcome.leave_out(*gaps)
    if resource.type == manifests.RELEASE and not (after if resource.after else before) and not gaps:
        _change_unrendered(run, outcome, resource)
        return
    kept = {document.id for document in after}
    for document in before:
        target = document.id
        if target not in kept:
            _delete(run, document)
        elif target not in applied:  # it is a hook, or the server has refused it
            continue
        elif resource.action == "replace":
            editing.delete(run, target)
        elif live := editing.live_document(run.cluster, target.kind, target.ref):
            new = applied[target]
            applied[target] = Document.of(manifests.rebased(live.data, document.data, new.data), new.source)
            run.log.diffs[target] = Diff(target, "update", live, applied[target])
        else:  # the input lacks it, but the plan shows what is there
            run.log.diffs[target] = Diff(target, "update", document, applied[target])
    if resource.action == "replace" or [each.data for each in before] != [each.data for each in after]:
        outcome.simulated(resource, [each.ref for each in (*before, *after)])


def _delete(run: Run, document: Document) -> None:
    live = editing.live_document(run.cluster, document.kind, document.ref)
    run.log.diffs[document.id] = Diff(document.id, "delete", live or document)
    editing.delete(run, document.id)


def _change_unrendered(run: Run, outcome: Outcome, release: Resource) -> None:
    if release.action == "delete" and (installed := _installed(run, release)):
        for document in installed:
            if document.obj.metadata.annotations.get("helm.sh/resource-policy") != "keep":
                _delete(run, document)
        outcome.simulated(release, [each.ref for each in installed])
        return
    for name in dict.fromkeys(path[0] for path in release.changes if path[0] not in _NOT_RENDERED):
        reason = "the plan does not hold what the chart renders"
        outcome.leave_out(Gap(release, (name,), reason, _RENDER[release.source.tool]))


def _installed(run: Run, release: Resource) -> list[Document]:
    """A Deployment passes these annotations on to its ReplicaSets, which go with it."""
    marks = {RELEASE_NAME: release.before.get("name"), RELEASE_NAMESPACE: release.before.get("namespace") or "default"}
    documents = [*(workload.document for workload in run.cluster.workloads.values()), *run.cluster.objects]
    return [each for each in documents if each and marks.items() <= each.obj.metadata.annotations.items()]
