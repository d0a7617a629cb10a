"""Putting a change's objects through the live server's own admission, as dry runs."""

from bayplan.kube import dry_run, merge, updates
from bayplan.kube.defaults import template_digest
from bayplan.kube.diff import Diff
from bayplan.kube.document import Document
from bayplan.kube.kinds import ObjectId
from bayplan.kube.meta import Json, value_at, with_value
from bayplan.kube.traits import traits_of
from bayplan.results.words import listed
from bayplan.simulation.run import Run

_SET_BY_SERVER = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields")


def admitted(run: Run, documents: list[Document]) -> list[Document]:
    """The manifests that the server does not refuse, with what it would change in their pod templates."""
    server = run.cluster.server
    if server is None:
        return documents
    changed = [diff.after for diff in run.log.diffs.values() if diff.after]
    unseen = dry_run.unseen(server, [*run.cluster.objects, *changed])
    return [kept for document in documents if (kept := _ask(run, server, document, unseen))]


def _ask(run: Run, server: dry_run.Server, document: Document, unseen: list[ObjectId]) -> Document | None:
    diff = run.log.diffs.get(document.id)
    if diff is None or diff.after is None or not _is_worth_asking(diff, diff.after):
        return document
    live, ref = server.objects.get(document.id), run.cluster.refs.of(document.id)
    data = _as_sent(diff.after)
    if live and (not diff.has_defaults or traits_of(document.kind).simulated):
        data = _with_removals(data, _as_sent(live))
    answer = server.patch(data) if live else server.create(data)
    lagging = [key for key in unseen if key != document.id and _bears_on(key, document, answer.refusal)]
    if answer.accepted is not None:
        if not lagging:
            run.log.accepted.add(document.id)
        return _with_template(document, diff.after, answer.accepted)
    if answer.gap:
        run.cluster.note(ref, f"the server's admission of it is unknown: {answer.gap}")
    elif lagging:
        names = listed(f"{key.kind.partition('.')[0]} {key.name}" for key in lagging)
        reason = f"the server refuses it now, but has not seen the change to {names}: {answer.refusal}"
        run.log.not_simulated(document.id, reason)
    else:
        run.log.refuse(document, (), answer.refusal)
        return None
    return document


def _is_worth_asking(diff: Diff, after: Document) -> bool:
    """A pod is asked about when it is made. What is known to be immutable is refused, or made anew, without asking."""
    if after.kind in ("Secret", "Pod") or after.api_version.partition("/")[0].endswith("bayplan"):
        return False
    return diff.before is None or (bool(diff.fields) and not updates.refusal(diff.before, after))


def _as_sent(document: Document) -> Json:
    metadata = {key: value for key, value in document.data["metadata"].items() if key not in _SET_BY_SERVER}
    annotations = document.obj.metadata.annotations
    metadata["annotations"] = {key: value for key, value in annotations.items() if key != merge.LAST_APPLIED}
    return {key: value for key, value in document.data.items() if key != "status"} | {"metadata": metadata}


def _with_removals(new: Json, old: Json) -> Json:
    """As a JSON merge patch, in which a null removes a field."""
    patch: Json = dict.fromkeys(old) | new
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            patch[key] = _with_removals(value, old[key])
    return patch


def _bears_on(key: ObjectId, document: Document, refusal: str) -> bool:
    match key.kind:
        case "Namespace":
            return key.name == document.namespace
        case "ResourceQuota":
            return key.namespace == document.namespace and f"quota: {key.name}" in refusal
        case "LimitRange":
            return key.namespace == document.namespace and document.kind == "PersistentVolumeClaim"
        case "CustomResourceDefinition":
            return key.name.partition(".")[2] == document.kind.partition(".")[2]
    return dry_run.is_policy(key.kind)


def _with_template(manifest: Document, merged: Document, accepted: Json) -> Document:
    traits = traits_of(manifest.kind)
    sent, stored = (value_at(data, traits.template_field) for data in (merged.data, accepted))
    if not (traits.rolls and sent and stored) or template_digest(sent) == template_digest(stored):
        return manifest
    return Document.of(with_value(manifest.data, traits.template_field, stored), manifest.source)
