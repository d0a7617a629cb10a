"""What was read from a cluster, now or into a snapshot: where it came from, and what could not be read."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from bayplan.kube.document import Document, Source
from bayplan.kube.dry_run import Server
from bayplan.kube.meta import FieldPath, Model, Object

API_VERSION, KIND = "bayplan/v1", "Snapshot"
FORMAT_VERSION = 1
KEYED_VERSION = 2  # a release that knows of no key would take every hidden value for changed, so it must refuse these


class Unread(Model, frozen=True):
    object: str  # a resource such as `nodepools.karpenter.sh`, or one object's reference
    reason: str
    kind: str = ""  # empty if it has no bearing on whether the plan is complete


_NEWER_KINDS = Unread(
    "snapshot",
    "an earlier release took it, so it lacks validating policies and webhooks, operators' objects, VPAs, "
    "ScaledObjects and NodeClaims; take a new one",
)


class Header(Object, frozen=True):
    """The first item of a snapshot. A live read has one too, with no salt."""

    format_version: int = 0
    salt: str = ""  # of its digests
    key_check: str = ""  # the digest of no text, if a key that is not in the file follows the salt
    listed: tuple[str, ...] = ()  # the kinds that were looked for; the first release did not record them
    unread: tuple[Unread, ...] = ()


class _Versioned(Model, frozen=True):
    format_version: int


def read_header(document: Document) -> Header:
    version = document.decode(_Versioned).format_version
    if version > KEYED_VERSION:
        cause = f"is {version}, and this bayplan reads up to {KEYED_VERSION}; open it with a later release"
        raise document.error(cause, ("formatVersion",))
    header = document.decode(Header)
    if header.salt and not header.listed:
        return replace(header, unread=(*header.unread, _NEWER_KINDS))
    return header


def server_of(documents: Iterable[Document]) -> Server | None:
    sources = (document.source for document in documents if document.kind == KIND)
    return next((source.server for source in sources if isinstance(source, ClusterSource) and source.server), None)


def kubectl_for(documents: Iterable[Document]) -> str:
    sources = (document.source for document in documents)
    return next((each.kubectl for each in sources if isinstance(each, ClusterSource) and each.kubectl), "kubectl")


@dataclass(frozen=True, slots=True)
class ClusterSource:
    """The source of an object that lives in a cluster. There is no file to edit, and findings point to none."""

    path: str  # for errors: `context prod`, or the snapshot's file
    saved: Source | None = None  # its place in a snapshot
    server: Server | None = None  # on a live read's header, if dry runs were asked for
    kubectl: str = ""  # of a live read: the start of a command for that same cluster

    @property
    def name(self) -> str:
        return "cluster"

    def line(self, field: FieldPath = ()) -> int | None:
        return self.saved.line(field) if self.saved else None
