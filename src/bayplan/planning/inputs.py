"""What the user hands over, and reading it."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from bayplan import inputs
from bayplan.kube.change import Change
from bayplan.kube.document import Document, InputError
from bayplan.kube.kinds import parse_ref
from bayplan.kube.snapshot import ClusterSource
from bayplan.kube.validation.objects import MAX_NODES
from bayplan.kube.validation.workloads import MAX_REPLICAS
from bayplan.planning.snapshot_digests import open_snapshots
from bayplan.platforms import CLUSTER_SCOPED, READERS
from bayplan.results.words import listed

# A file, a folder, `-` for standard input, or one object.
Item = str | os.PathLike[str] | Mapping[str, Any]
_AUTOSCALER = {"apiVersion": "bayplan/v1", "kind": "ClusterAutoscaler", "metadata": {"name": "default"}}


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """A cluster and a change to it, or a scenario for both. The fields mirror the command line's flags."""

    cluster: Sequence[Item] = ()
    # Any of these three reads a live cluster, to which `cluster` then adds. Without them nothing is contacted.
    live: bool = False
    context: str | None = None
    kubeconfig: str | os.PathLike[str] | None = None
    request_timeout: float | None = None  # seconds for one whole request to it, retries included; by default 60
    ask_server: bool = False  # put changed objects and new pods through the live cluster's admission, as dry runs
    apply: Sequence[Item] = ()
    previous: Sequence[Item] = ()
    repo: str | os.PathLike[str] | None = None  # a folder in Git; the change is from `base` to the working tree
    base: str | None = None
    fetch: bool = False  # let `repo` download remote charts and bases
    delete: Sequence[str] = ()
    scale: Mapping[str, int] = field(default_factory=dict)
    restart: Sequence[str] = ()
    cordon: Sequence[str] = ()
    uncordon: Sequence[str] = ()
    drain: Sequence[str] = ()
    fail: Sequence[str] = ()
    replace: Sequence[str] = ()
    resize: Mapping[str, int] = field(default_factory=dict)
    taint: Sequence[tuple[str, str]] = ()
    peak: bool = False  # every HPA and ScaledObject at its maximum, together
    autoscale: bool = False  # plan as if cluster-autoscaler ran with its defaults
    prices: str | os.PathLike[str] | None = None  # a CSV file; it may go with a scenario too
    namespace: str | None = None
    scenario: str | os.PathLike[str] | None = None


class Listener:
    """Hears what is not part of the answer. Override what you need."""

    def warn(self, message: str) -> None:
        """Something in the input was odd, but usable."""

    def progress(self, task: str, done: int, total: int) -> None:
        """Called often; `total` may grow."""


class Question(NamedTuple):
    cluster: Sequence[Document]
    changes: Sequence[Change]
    namespace: str | None = None  # for references that name none: the one asked for, else a live context's


def read_inputs(given: Inputs, listener: Listener) -> Question:
    if sum(item == "-" for item in (*given.cluster, *given.apply, *given.previous, given.scenario, given.prices)) > 1:
        raise InputError("standard input (-) can be read only once")
    if given.prices is not None:
        from bayplan.platforms.aws.price_file import read_prices

        path = os.fspath(given.prices)
        prices = read_prices(inputs.File(path, path, stdin=path == "-"))
        question = read_inputs(replace(given, prices=None), listener)
        return question._replace(cluster=[*question.cluster, prices])
    if given.scenario is not None:
        if given != Inputs(scenario=given.scenario):
            raise InputError("a scenario holds both the cluster and the change; give no other inputs with it")
        scenario = read_scenario(given.scenario, listener)
        return Question(scenario.cluster, [step.change for step in scenario.steps])
    if (given.repo is None) != (given.base is None) or (given.fetch and given.repo is None):
        raise InputError(
            "--repo and --base go together, and --fetch with them: --repo clusters/prod --base origin/main"
        )
    if given.live or given.context is not None or given.kubeconfig is not None:
        return _with_live_cluster(given, listener)
    if given.ask_server:
        raise InputError("--ask-server needs a live cluster: add --live, --context or --kubeconfig")
    if not given.cluster:
        raise InputError(
            "no cluster was given: pass a dump or a NodeGroup with -c, a live one with --live or --context, "
            "or a scenario with -s"
        )
    files, changes = _files(given, listener), _changes(given, given.namespace, listener)
    changes = _with_repo(given, changes, files, listener)
    return Question(open_snapshots(files, changes), changes, given.namespace)


def read_scenario(path: str | os.PathLike[str], listener: Listener) -> inputs.Scenario:
    scenario = inputs.read_scenario(path, readers=READERS, warn=listener.warn)
    return replace(scenario, cluster=list(open_snapshots(scenario.cluster, (step.change for step in scenario.steps))))


def to_ref(text: str, namespace: str | None) -> str:
    try:
        return parse_ref(text, namespace)
    except ValueError as error:
        raise InputError(str(error)) from None


def _with_live_cluster(given: Inputs, listener: Listener) -> Question:
    """The files come first, so that a slip in one shows before the cluster is troubled."""
    from bayplan.planning.connecting import Connection

    connection = Connection(given.kubeconfig, given.context, given.request_timeout)
    namespace, placed = given.namespace or connection.namespace, connection.in_namespace
    files = _files(given, listener)
    changes = _changes(given, namespace, listener)
    reading = connection.read(listener.progress, listener.warn, files)
    if reading.unread:
        names = listed((each.object for each in reading.unread), 5)
        listener.warn(f"could not read {names} from the cluster, so the answer leaves them out")
    changes = _with_repo(given, changes, [*reading.documents, *files], listener)
    manifests = [document for change in changes for document in (*change.apply, *change.previous)]
    live = [*reading.documents, *connection.read_own(manifests, reading)]
    changes = [replace(change, apply=placed(change.apply), previous=placed(change.previous)) for change in changes]
    source = ClusterSource("the cluster", server=connection.dry_runs(live)) if given.ask_server else None
    cluster = [Document.of(reading.header(), source), *live, *open_snapshots(placed(files), changes)]
    return Question(cluster, changes, namespace)


def _files(given: Inputs, listener: Listener) -> tuple[Document, ...]:
    items = [*given.cluster, _AUTOSCALER] if given.autoscale else given.cluster
    return _read(items, given.namespace, listener.warn, manifest=False)


def _changes(given: Inputs, namespace: str | None, listener: Listener) -> list[Change]:
    """One or none. `namespace` is for references."""
    for counts, most in ((given.scale, MAX_REPLICAS), (given.resize, MAX_NODES)):
        for name, number in counts.items():
            if not 0 <= number <= most:
                raise InputError(f"{name}={number}: the count must be from 0 to {most:,}")
    if given.previous and not given.apply:
        raise InputError("--previous needs the new manifests too, with -f")
    change = Change(
        apply=_read(given.apply, given.namespace, listener.warn, manifest=True),
        previous=_read(given.previous, given.namespace, listener.warn, manifest=True),
        delete=tuple(to_ref(text, namespace) for text in given.delete),
        scale={to_ref(text, namespace): replicas for text, replicas in given.scale.items()},
        restart=tuple(to_ref(text, namespace) for text in given.restart),
        cordon=tuple(given.cordon),
        uncordon=tuple(given.uncordon),
        drain=tuple(given.drain),
        fail=tuple(given.fail),
        replace=tuple(given.replace),
        resize=dict(given.resize),
        taint=tuple(given.taint),
        peak=given.peak,
    )
    return [change] if change != Change() or given.apply else []


def _with_repo(given: Inputs, changes: list[Change], cluster: Sequence[Document], listener: Listener) -> list[Change]:
    """The sync is part of the same step. Where both have an object, -f wins."""
    if given.repo is None or given.base is None:
        return changes
    from bayplan.gitops import read_change

    folder, namespace = os.fspath(given.repo), given.namespace or ""
    sync = read_change(folder, given.base, cluster, fetch=given.fetch, namespace=namespace, warn=listener.warn)
    change = changes[0] if changes else Change()
    by_hand = {document.id for document in change.apply}
    apply = (*(_in_its_scope(each) for each in sync.apply if each.id not in by_hand), *change.apply)
    previous = (*map(_in_its_scope, sync.previous), *change.previous)
    return [replace(change, apply=apply, previous=previous, waits=sync.waits, rendered=sync.rendered)]


def _read(
    items: Iterable[Item], namespace: str | None, warn: Callable[[str], None], *, manifest: bool
) -> tuple[Document, ...]:
    found: list[Document] = []
    for item in items:
        if isinstance(item, Mapping):
            found += inputs.documents([dict(item)], namespace=namespace, manifest=manifest, warn=warn)
        else:
            found += inputs.read(item, namespace=namespace, manifest=manifest, readers=READERS, warn=warn)
    return tuple(map(_in_its_scope, found))


def _in_its_scope(document: Document) -> Document:
    """The server ignores a namespace on a kind that has none, whether a chart wrote it or -n did."""
    if document.kind not in CLUSTER_SCOPED or not document.obj.metadata.namespace:
        return document
    metadata = {key: value for key, value in document.data["metadata"].items() if key != "namespace"}
    return Document.of(document.data | {"metadata": metadata}, document.source)
