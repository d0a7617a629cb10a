"""What Kyverno's webhook does with a request: which rules hear of it, in what order, and what a failure means."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.meta import Json
from bayplan.platforms.kyverno import catalogue, evaluate
from bayplan.platforms.kyverno.catalogue import Entry
from bayplan.platforms.kyverno.errors import MissingKey, RuleError, Unsupported
from bayplan.platforms.kyverno.kinds import POLICY_KINDS
from bayplan.platforms.kyverno.matching import Request, is_kind, selects
from bayplan.platforms.kyverno.objects import Api
from bayplan.platforms.kyverno.patterns import like

# Kyverno's chart leaves these alone unless it is told otherwise.
_SYSTEM_NAMESPACES = ("kube-system", "kube-public", "kube-node-lease", "kyverno")
_Filter = tuple[str, str, str]  # kind, namespace and name


class Denied(Exception):
    """A rule fails for certain, and its policy's failurePolicy turns the pod away."""

    def __init__(self, entry: Entry, error: RuleError) -> None:
        super().__init__(f"rule {entry.rule.name} of Kyverno policy {entry.document.name} fails: {error}")
        self.document = entry.document


class Webhook:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.api = cluster, Api(cluster)
        self.entries = [entry for kind in POLICY_KINDS for entry in cluster.objects.derived(kind, catalogue.read)]
        self._filters = cluster.objects.derived("ConfigMap", _resource_filters)

    def rules(self, kind: str, *, with_targets: bool) -> list[Entry]:
        """The mutate rules."""
        runnable = (entry for entry in self.entries if entry.rule.mutate and not entry.obstacle)
        return [entry for entry in runnable if entry.has_targets == with_targets and entry.hears(kind)]

    def mutated(self, entries: list[Entry], resource: Json, *, quietly: bool = False) -> Json:
        """The resource after these rules, each seeing the last one's work. Raises Denied unless `quietly`."""
        done: set[Document] = set()
        for entry in entries:
            request = self.request(resource)
            if entry.document not in done and self.selects(entry, request):
                with self._guard(entry, quietly=quietly):
                    resource = sound(evaluate.mutated(entry.rule, request, self.api.get))
                if entry.policy.apply_rules == "One" and resource != request.object:
                    done.add(entry.document)
        return resource

    def targets(self, entry: Entry, resource: Json) -> list[Json]:
        """The existing pods that a rule changes because of this request."""
        request = self.request(resource)
        if self.selects(entry, request):
            with self._guard(entry):
                found = evaluate.mutated_targets(entry.rule, request, self.api.get, self.api.find)
                return [pod for pod in map(sound, found) if entry.namespace in (None, pod["metadata"]["namespace"])]
        return []

    def request(self, resource: Json) -> Request:
        return Request(resource, self.cluster.namespace_labels(resource["metadata"]["namespace"]))

    def note(self, entry: Entry, text: str) -> None:
        if entry.bears_on_placement:
            self.cluster.note(entry.document.ref, f"rule {entry.rule.name} {text}")

    def note_skipped(self, entry: Entry, gap: object) -> None:
        """What a rule does to pods is unknown until it has run: a label or a container may move them too."""
        if entry.bears_on_placement or entry.changes_pods or entry.may_enforce:
            self.cluster.note(entry.document.ref, f"rule {entry.rule.name} is not simulated: {gap}")

    def note_gaps(self) -> None:
        for entry in self.entries:
            for gap in entry.gaps():
                self.note_skipped(entry, gap)
        for entry in self.rules("Pod/binding", with_targets=True) + self.rules("Pod/binding", with_targets=False):
            self.note_bindings_assumed(partial(self.note, entry))

    def note_bindings_assumed(self, note: Callable[[str], None]) -> None:
        if self._filters is None:
            note("is assumed to run; for that, take Pod/binding out of Kyverno's resourceFilters")

    def selects(self, entry: Entry, request: Request) -> bool:
        if entry.namespace not in (None, request.namespace) or not selects(entry.rule, request):
            return False
        named = request.namespace in _SYSTEM_NAMESPACES and entry.names(request.namespace)
        return self.passes_filters(request, partial(self.note, entry), named=named)

    def passes_filters(self, request: Request, note: Callable[[str], None], *, named: bool) -> bool:
        """`named` is whether the policy names the request's namespace."""
        if self._filters is None:
            # Whoever names a system namespace in a rule has presumably lifted its filter.
            dropped = request.namespace in _SYSTEM_NAMESPACES and not named
            if dropped:
                note(f"is assumed to skip {request.namespace}, as Kyverno's default resourceFilters do")
            return not dropped
        dropping = next((each for each in self._filters if _drops(each, request)), None)
        if dropping and dropping[1] == "*":
            note(f"does not run: Kyverno's resourceFilters drop [{','.join(dropping)}]")
        return dropping is None

    @contextmanager
    def _guard(self, entry: Entry, *, quietly: bool = False) -> Iterator[None]:
        try:
            yield
        except Unsupported as gap:
            self.note_skipped(entry, gap)
        except RuleError as error:
            if quietly:
                return
            if is_certain(error) and entry.fails_closed and self.api.subject is None:  # at admission
                raise Denied(entry, error) from None
            # Without the pod's name, one cause makes one note.
            cause = str(error).replace(self.api.subject.name, "POD") if self.api.subject else error
            self.note(entry, f"fails here, and is left out where it does: {cause}")


def is_certain(error: RuleError) -> bool:
    """Our objects lack some of a real one's fields, so only a missing label or annotation is sure to be missing."""
    return isinstance(error, MissingKey) and bool(re.match(r"request\.object\.metadata\.(labels|annot)", str(error)))


def sound(resource: Json) -> Json:
    """A patch may have put anything anywhere; what follows relies on this much."""
    metadata = resource.get("metadata")
    if not isinstance(metadata, dict):
        raise RuleError("its patch removes the object's identity")
    if not all(
        isinstance(each, str) for each in (resource.get("kind"), metadata.get("namespace"), metadata.get("name", ""))
    ):
        raise RuleError("its patch spoils the object's kind, name or namespace")
    for key in ("labels", "annotations"):
        found = metadata.get(key, {})
        if not isinstance(found, dict) or not all(isinstance(value, str) for value in found.values()):
            raise RuleError(f"{key} must be strings; use to_string()")
    return resource


def _resource_filters(config_maps: Iterable[Document]) -> list[_Filter] | None:
    """None if Kyverno's own ConfigMap is not in the input."""
    for document in config_maps:
        data = document.data.get("data") if "kyverno" in document.name else None
        if isinstance(data, dict) and isinstance(text := data.get("resourceFilters"), str):
            lists = (
                [part.strip() for part in each.split(",")] + ["*", "*"] for each in re.findall(r"\[([^][]*)]", text)
            )
            return [(kind, namespace, name) for kind, namespace, name, *_ in lists]
    return None


def _drops(resource_filter: _Filter, request: Request) -> bool:
    kind, namespace, name = resource_filter
    return like(request.namespace, namespace) and is_kind(request.kind, kind) and like(request.name, name)
