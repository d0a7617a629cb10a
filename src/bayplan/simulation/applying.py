"""`kubectl apply` for a set of manifests, with Helm's hooks run before and after."""

from collections.abc import Sequence

from bayplan.cluster.state import Cluster
from bayplan.kube import merge, updates
from bayplan.kube.diff import Diff
from bayplan.kube.document import Document
from bayplan.kube.kinds import WORKLOAD_KINDS, ObjectId
from bayplan.kube.meta import Json
from bayplan.kube.traits import traits_of
from bayplan.simulation import editing, gaps
from bayplan.simulation.run import Run
from bayplan.simulation.step_hooks import ChangeJudge

_HOOK = "helm.sh/hook"
_HOOK_WEIGHT = "helm.sh/hook-weight"


class Release:
    """One set of manifests on its way into the cluster."""

    def __init__(self, run: Run, documents: Sequence[Document], previous: Sequence[Document]) -> None:
        self._run = run
        self._hooks = [document for document in documents if _hook_events(document)]
        self._objects = [document for document in documents if not _hook_events(document)]
        self._previous = {d.id: d for d in previous if not _hook_events(d)}
        exists = bool(self._hooks) and any(_exists(run.cluster, document) for document in self._objects)
        self._verb = "upgrade" if exists or previous else "install"

    def apply(self) -> None:
        run, documents = self._run, self._objects
        kept = {document.id for document in documents}
        for document in documents:
            self._log_diff(document)
        if documents:
            for judge in run.hooks.all(ChangeJudge):
                documents = judge.judge(run, documents)
        for document in sorted(documents, key=lambda document: (document.kind, document.ref)):
            self._apply_one(document)
        gaps.note_namespaces(run.cluster, documents)
        for gone in sorted(self._previous.keys() - kept):
            live = editing.live_document(run.cluster, gone.kind, gone.ref)
            run.log.diffs[gone] = Diff(gone, "delete", live or self._previous[gone])
            editing.delete(run, gone)

    def run_hooks(self, moment: str) -> None:
        """Each hook's pods must find a place, and then finish. One that does not stays, to be reported."""
        run = self._run
        due = [hook for hook in self._hooks if f"{moment}-{self._verb}" in _hook_events(hook)]
        for hook in sorted(due, key=lambda hook: (_weight(hook), _makes_pods(hook), hook.ref)):
            if _makes_pods(hook):
                editing.delete(run, hook.id)
                run.settle()
            self._log_diff(hook)
            editing.store(run, hook)
            finish(run)
            pods = run.cluster.pods.of(hook.ref)
            if _makes_pods(hook) and any(pod.ready for pod in pods):
                editing.delete(run, hook.id)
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
            diff = Diff(key, "update", before, merge.apply(before, document, last), has_defaults)
        self._run.log.diffs[key] = diff

    def _apply_one(self, document: Document) -> None:
        run, key = self._run, document.id
        live = editing.live_document(run.cluster, document.kind, document.ref)
        merged = merge.apply(live, document, self._last_applied(key, live))
        if live is not None and (refusal := updates.refusal(live, merged)):
            run.log.refuse(merged, *refusal)
            return
        run.cluster.last_applied[key] = document.data
        editing.store(run, merged)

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


def _hook_events(document: Document) -> list[str]:
    return [event.strip() for event in document.obj.metadata.annotations.get(_HOOK, "").split(",") if event.strip()]


def _makes_pods(hook: Document) -> bool:
    traits = traits_of(hook.kind)
    return traits.finishes or traits.bare


def _weight(hook: Document) -> int:
    try:
        return int(hook.obj.metadata.annotations.get(_HOOK_WEIGHT, 0))
    except ValueError:
        return 0


def _exists(cluster: Cluster, document: Document) -> bool:
    return document.kind in WORKLOAD_KINDS and document.ref in cluster.workloads
