"""What a platform declares. Live reading, snapshots, the reader's role and the dump script follow from it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from bayplan.cluster.state import Cluster
from bayplan.inputs import FileReader
from bayplan.kube.coverage import Coverage
from bayplan.kube.document import Document
from bayplan.kube.kinds import qualified_kind, regular_plural
from bayplan.kube.meta import Json
from bayplan.kube.snapshot import Unread
from bayplan.platforms.programs import Program
from bayplan.simulation.hooks import Platform


class Hider(Protocol):
    """Turns strings into a snapshot's digests."""

    def text(self, text: str, /) -> str: ...

    def all(self, value: Any, /) -> Any: ...

    def pod_spec(self, value: Any, /) -> Any: ...


class ApiKind(NamedTuple):
    """A kind to list from a live cluster."""

    group: str
    name: str
    plural: str
    namespaced: bool = True
    version: str = ""  # for a kind that every cluster has; the others are read only if discovery shows them
    redact: Callable[[Hider, Json], Json] | None = None  # is given all but the type and metadata

    @property
    def kind(self) -> str:
        return qualified_kind(f"{self.group}/", self.name)

    @property
    def resource(self) -> str:
        """As kubectl names it."""
        return f"{self.plural}.{self.group}" if "." in self.kind else self.plural


class Kept(NamedTuple):
    """The fields of a platform's kinds that plans read, at any depth. A snapshot hides the other strings."""

    trees: Collection[str] = ()  # whatever is under one of these stays
    strings: Collection[str] = ()
    pod_specs: Collection[str] = ()  # hidden as far as a Deployment's template is
    # Is given any other string, with its key and the mapping that holds it. Returns what to store in its place.
    otherwise: Callable[[Hider, str, str, Json], str] = lambda hider, key, text, parent: hider.text(text)


class ConfigMapKeys(NamedTuple):
    namespace: str
    name: str
    keys: Iterable[str]  # those whose values plans read; they may hold wildcards
    excerpt: Callable[[str], str] = str  # what a snapshot keeps of such a value, as YAML
    bears_on_nodes: bool = True  # so that without it, a plan that adds or removes nodes is incomplete


Documents = Sequence[Document]


class Declaration(NamedTuple):
    title: str
    hooks: Sequence[Platform] = ()
    readers: Sequence[FileReader] = ()  # of files that hold no Kubernetes objects
    kinds: Sequence[ApiKind] = ()
    # What a change to each field of an object amounts to; empty for an object that is not the platform's.
    coverage: Callable[[Cluster, Document], Coverage] = lambda cluster, document: {}
    kept: Kept = Kept()
    annotations: Sequence[str] = ()  # that it reads, on any object; they may hold wildcards
    programs: Sequence[Program] = ()
    usual_config_maps: Sequence[str] = ()  # as namespace/name; the reader's role grants these
    find_kinds: Callable[[Documents], Iterable[ApiKind]] = lambda documents: ()  # more to list, from the user's files
    # The rest depend on what was listed from the cluster.
    find_config_maps: Callable[[Documents], Iterable[ConfigMapKeys]] = lambda documents: ()
    find_annotations: Callable[[Documents], Iterable[str]] = lambda documents: ()
    find_snapshot_gaps: Callable[[Documents], Iterable[Unread]] = lambda documents: ()


def custom_kinds(
    group: str, *names: str, namespaced: bool = True, redact: Callable[[Hider, Json], Json] | None = None
) -> list[ApiKind]:
    """For those with a regular plural."""
    return [ApiKind(group, name, regular_plural(name), namespaced, redact=redact) for name in names]
