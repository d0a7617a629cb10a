"""`kubectl apply` for a set of manifests, with hooks run before and after as Helm and Argo CD do."""

import dataclasses

from bayplan.cluster.state import Cluster
from bayplan.kube import merge, updates
from bayplan.kube.change import Change, Rendering
from bayplan.kube.diff import Diff
from bayplan.kube.document import Document
from bayplan.kube.kinds import WORKLOAD_KINDS, ObjectId
from bayplan.kube.meta import Json
from bayplan.kube.traits import traits_of
from bayplan.simulation import asking, editing, gaps, validating
from bayplan.simulation.deploy_tools import Hook, always_recreated, hook_of, recreated_if_refused
from bayplan.simulation.run import Run
from bayplan.simulation.step_hooks import ChangeJudge


class Release:
    """One set of manifests on its way into the cluster."""

    def __init__(self, run: Run, change: Change) -> None:
        self._run, self._change = run, change
        documents, previous = change.apply, change.previous
        self._hooks = [hook for hook in map(hook_of, documents) if hook]
        self._objects = [document for document in documents if not hook_of(document)]
        self._previous = {d.id: d for d in previous if not hook_of(d)}
        exists = bool(self._hooks) and any(_exists(run.cluster, document) for document in self._objects)
        self._merges: dict[tuple[Document | None, Document], Document] = {}
        self._verb = "upgrade" if exists or previous else "install"

    def apply(self) -> None:
        """In waves, if some objects wait for others. What waits for one that stays unhealthy is never applied."""
        run, waits = self._run, self._change.waits
        for rendering in self._change.rendered:
            _log_rendering(run, rendering)
        left = {document.id for document in self._objects} | self._previous.keys()
        holding = set(left)
        while wave := {key for key in left if holding.isdisjoint(waits.get(key, ()))}:
            self._apply_wave(wave)
            left -= wave
            if left:
                finish(run)
                holding = {key for key in holding if key in left or not _is_healthy(run.cluster, key)}
        for document in self._objects:
            if document.id in left:
                self._log_diff(document)
        for key in sorted(left):
            first = min(holding & waits[key], key=lambda other: (other in left, other))
            run.log.not_simulated(key, f"the sync waits for {first.ref}, which does not become healthy")

    def _apply_wave(self, wave: set[ObjectId]) -> None:
        run, documents = self._run, [document for document in self._objects if document.id in wave]
        kept = {document.id for document in documents}
        for document in documents:
            self._log_diff(document)
        documents = asking.admitted(run, documents)
        if documents:
            for judge in run.hooks.all(ChangeJudge):
                documents = judge.judge(run, documents)
        for document in sorted(documents, key=_order):
            self._apply_one(document)
        gaps.note_namespaces(run.cluster, documents)
        for gone in sorted(wave - kept):
            live = editing.live_document(run.cluster, gone.kind, gone.ref)
            run.log.diffs[gone] = Diff(gone, "delete", live or self._previous[gone])
            editing.delete(run, gone)

    def run_hooks(self, moment: str) -> None:
        """Each hook's pods must find a place, and then finish. One that does not stays, to be reported."""
        run = self._run
        due = [hook for hook in self._hooks if f"{moment}-{self._verb}" in hook.events]
        for hook in sorted(due, key=lambda hook: (hook.weight, _makes_pods(hook.document), hook.document.ref)):
            document = hook.document
            if _is_left_over(run.cluster, hook):
                self._log_diff(document)
                self._apply_one(document)
                finish(run)
                continue
            if _makes_pods(document):
                editing.delete(run, document.id)
                run.settle()
            self._log_diff(document)
            editing.store(run, document)
            finish(run)
            if _makes_pods(document) and any(pod.ready for pod in run.cluster.pods.of(document.ref)):
                editing.delete(run, document.id)
                run.settle()

    def _log_diff(self, document: Document) -> None:
        key = document.id
        live = editing.live_document(self._run.cluster, document.kind, document.ref)
        # An input may lack a kind that the cluster has. The last manifest then shows what is there.
        before, last = live or self._previous.get(key), self._last_applied(key, live)
        if before is None:
            diff = Diff(key, "update" if self._run.cluster.has(key) else "create", None, document)
        else:
            has_defaults = last is None and bool(before.obj.metadata.uid)
            diff = Diff(key, "update", before, self._merged(before, document), has_defaults, last)
        self._run.log.diffs[key] = diff

    def _apply_one(self, document: Document) -> None:
        run, key = self._run, document.id
        if owner := run.cluster.refs.owners.get(key.qualified_ref):
            run.log.not_simulated(key, "its operator may undo this", help=f"Make the change in {owner}.")
            return
        live = editing.live_document(run.cluster, document.kind, document.ref)
        merged = self._merged(live, document)
        diff = run.log.diffs.get(key)
        is_sent = diff is None or diff.action != "update" or bool(diff.fields)
        if is_sent and not validating.may_store(run, merged, live):
            return
        refusal = updates.refusal(live, merged) if live else None
        if live and _is_recreated(live, merged, refused=refusal is not None):
            merged = merge.apply(None, document, None)
            _recreate(run, merged)
        elif refusal:
            run.log.refuse(merged, *refusal)
            return
        else:
            editing.store(run, merged)
        run.cluster.last_applied[key] = document.data

    def _merged(self, live: Document | None, document: Document) -> Document:
        """An object is merged for its diff and again to be stored, mostly into the same one."""
        if (live, document) not in self._merges:
            self._merges[live, document] = merge.apply(live, document, self._last_applied(document.id, live))
        return self._merges[live, document]

    def _last_applied(self, key: ObjectId, live: Document | None) -> Json | None:
        if key in self._previous:
            return self._previous[key].data
        return merge.last_applied(live) if live else None


def finish(run: Run) -> None:
    """Let the cluster take in what was stored, do what was put off until then, and settle."""
    editing.translate_dependents(run)
    run.objects_changed()
    while run.later:
        run.later.pop(0)()
    run.settle()


def _log_rendering(run: Run, rendering: Rendering) -> None:
    document, action, effect = rendering
    if effect.name == "simulated":
        run.log.diffs[document.id] = Diff(document.id, action)
    else:
        run.log.diffs[document.id] = Diff(document.id, action, None, document)
        run.log.unsimulated[document.id] = [(effect, ())]


def _is_healthy(cluster: Cluster, key: ObjectId) -> bool:
    return all(pod.ready for pod in cluster.pods.of(cluster.refs.of(key)))


def _order(document: Document) -> tuple[bool, bool, str, str]:
    """Policies, quotas and namespaces come before what they judge."""
    return validating.is_judged(document.kind), document.kind != "Namespace", document.kind, document.ref


def _is_recreated(live: Document, merged: Document, *, refused: bool) -> bool:
    if refused:
        return recreated_if_refused(merged)
    if not (merged.kind in WORKLOAD_KINDS and always_recreated(merged)):
        return False
    return bool(Diff(merged.id, "update", live, merged, has_defaults=merge.last_applied(live) is None).fields)


def _recreate(run: Run, document: Document) -> None:
    """What admission added to the old pods, it will add to the new ones."""
    workloads = run.cluster.workloads
    old = workloads.get(document.ref)
    editing.delete(run, document.id)
    editing.store(run, document)
    if old and old.extras and document.ref in workloads:
        workloads[document.ref] = dataclasses.replace(workloads[document.ref], extras=old.extras)


def _is_left_over(cluster: Cluster, hook: Hook) -> bool:
    """Whether the cluster has the Job or Pod of its last run, and its policy leaves that in the way."""
    document = hook.document
    if hook.deletes_last or not _makes_pods(document):
        return False
    live = editing.live_document(cluster, document.kind, document.ref)
    return live is not None and bool(live.obj.metadata.uid)


def _makes_pods(hook: Document) -> bool:
    traits = traits_of(hook.kind)
    return traits.finishes or traits.bare


def _exists(cluster: Cluster, document: Document) -> bool:
    return document.kind in WORKLOAD_KINDS and document.ref in cluster.workloads
