"""Reading a cluster for a plan. It only lists and gets, and what it cannot read is recorded, not raised."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import msgspec

from bayplan.inputs.versions import modernised
from bayplan.kube import snapshot
from bayplan.kube.document import Document, decode_hook, decode_json, located
from bayplan.kube.kinds import KINDS, make_ref
from bayplan.kube.meta import Json, Object
from bayplan.kube.pod import Event
from bayplan.kube.snapshot import ClusterSource, Unread
from bayplan.live import catalogue
from bayplan.live.client import Client, Resource
from bayplan.live.discovery import Discovery
from bayplan.live.errors import ApiError
from bayplan.platforms.declaration import ApiKind, Documents

Progress = Callable[[str, int, int], None]

# What the scheduler, the autoscalers and the attacher say of a pod. Other events quote commands and their output.
_EVENT_REASONS = (
    "FailedScheduling",
    "NotTriggerScaleUp",
    "TriggeredScaleUp",
    "Nominated",
    "Preempted",
    "FailedAttachVolume",
)
_ALIKE = 3  # so many of Kubernetes' own kinds, failing in a row, show that the server is at fault
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Reading(NamedTuple):
    documents: list[Document]
    unread: list[Unread]

    def header(self) -> Json:
        """The uid marks it as no hand-written object."""
        return {
            "apiVersion": snapshot.API_VERSION,
            "kind": snapshot.KIND,
            "metadata": {"name": "cluster", "uid": "live"},
            "formatVersion": snapshot.FORMAT_VERSION,
            "unread": msgspec.to_builtins(self.unread),
        }


def read_cluster(client: Client, progress: Progress, files: Documents = ()) -> Reading:
    """Raises InputError if the server cannot be reached, refuses the login or lets nothing be read."""
    reader = _Reader(client)
    kinds = catalogue.listed(files)
    for done, wanted in enumerate(kinds):
        progress("Reading the cluster", done, len(kinds))
        reader.list(wanted)
        if wanted is catalogue.NODES:  # it comes first, to show that the server answers
            with reader.attempt("custom resources", "", "the list of installed kinds"):
                reader.discovery.list_groups()
    if not reader.answered:
        raise ApiError(reader.refusals[0].status, f"nothing can be read from {reader.where}: {reader.refusals[0]}")
    settings = list(catalogue.config_map_keys(reader.documents))
    for_nodes = {(each.namespace, each.name) for each in settings if each.bears_on_nodes}
    for key in sorted({(each.namespace, each.name) for each in settings}):
        reader.get_config_map(*key, needed=key in for_nodes)
    return Reading(reader.documents, reader.unread)


def read_by_name(client: Client, discovery: Discovery, manifests: Iterable[Document]) -> Iterator[Document]:
    """The live objects of these manifests, so that one which is unchanged is not taken for new. Failures are silent."""
    forbidden: set[tuple[str, str]] = set()
    source = ClusterSource(_where(client))
    for manifest in {each.id: each for each in manifests if each.name}.values():
        if (manifest.kind, manifest.namespace) in forbidden:
            continue
        try:
            served = discovery.find(manifest.api_version, manifest.kind.partition(".")[0])
            if served is None:
                continue
            path = served.resource.path(manifest.namespace if served.namespaced else "", manifest.name)
            data = decode_json(_without_managed_fields(client.get(path, msgspec.Raw)))
        except ApiError as error:
            if error.status == 0:
                return
            if error.status == 403:
                forbidden.add((manifest.kind, manifest.namespace))
            continue
        if manifest.obj.metadata.namespace:  # -n gives one even to a kind that has none
            data["metadata"]["namespace"] = manifest.namespace
        yield Document.of(data, source)


class _Reader:
    def __init__(self, client: Client) -> None:
        self.where = _where(client)
        self.discovery = Discovery(client)
        self.documents: list[Document] = []
        self.unread: list[Unread] = []
        self.refusals: list[ApiError] = []
        self.answered = False
        self._failing = 0
        self._client, self._source = client, ClusterSource(self.where, kubectl=client.transport.target.kubectl)

    def list(self, wanted: ApiKind) -> None:
        known = len(self.refusals)
        with self.attempt(wanted.resource, wanted.kind, f"{wanted.name} objects"):
            if version := wanted.version or self.discovery.version_of(wanted):
                try:
                    self._list_at(wanted, version)
                except ApiError as error:  # an older server may have it at a beta version
                    other = self.discovery.version_of(wanted) if error.status == 404 else None
                    if other is None or other == version:
                        raise
                    self._list_at(wanted, other)
        if wanted.version:  # an add-on's kinds all fail when its conversion webhook is down
            failure = self.refusals[-1] if len(self.refusals) > known else None
            self._failing = self._failing + 1 if failure and failure.may_pass else 0
            if failure and self._failing >= _ALIKE:
                raise ApiError(failure.status, f"{self.where} keeps failing, so reading stopped: {failure}")

    def get_config_map(self, namespace: str, name: str, *, needed: bool) -> None:
        resource = catalogue.resource_at(catalogue.CONFIG_MAPS, "v1")
        with self.attempt(make_ref("ConfigMap", namespace, name), "ConfigMap" if needed else "", "it"):
            try:
                raw = self._client.get(resource.path(namespace, name), msgspec.Raw)
            except ApiError as error:
                if error.status != 404:
                    raise
            else:
                self.documents.append(self._document(resource, catalogue.CONFIG_MAPS, raw))

    @contextmanager
    def attempt(self, object_: str, kind: str, subject: str) -> Iterator[None]:
        """One failing kind is a gap. A server that is silent, or fails from the first request on, is an error."""
        try:
            yield
        except ApiError as error:
            if error.status == 0 or (kind == "Node" and error.status not in (403, 404)):
                raise
            causes = {403: "forbidden", 404: "the server does not serve that"}
            cause = causes.get(error.status, f"the server answered {error.status}")
            self.unread.append(Unread(object_, f"{subject} could not be read ({cause})", kind))
            self.refusals.append(error)

    def _list_at(self, wanted: ApiKind, version: str) -> None:
        resource = catalogue.resource_at(wanted, version)
        query = {"fieldSelector": "involvedObject.kind=Pod"} if wanted.kind == "Event" else None
        found = self._client.list(resource.path(), partial(self._document, resource, wanted), query).items
        self.documents += [each for each in found if not query or each.view(Event).reason in _EVENT_REASONS]
        self.answered = True

    def _document(self, resource: Resource, wanted: ApiKind, raw: msgspec.Raw) -> Document:
        known = KINDS.get(wanted.kind)
        try:
            raw = _without_managed_fields(raw)
            if not known or known.api_version == resource.api_version:
                obj = msgspec.json.decode(raw, type=known.type if known else Object, dec_hook=decode_hook)
                return Document(resource.api_version, wanted.name, obj, raw, self._source)
        except (ValueError, RecursionError):
            pass  # nulls, or a fault that the slower way explains
        try:
            data = decode_json(raw) | {"apiVersion": resource.api_version, "kind": wanted.name}
        except (ValueError, TypeError):
            raise located(self._source, f"an item of {wanted.resource} is not an object") from None
        return Document.of(modernised(data), self._source)


def _where(client: Client) -> str:
    context = client.transport.target.context
    return f"context {context}" if context else "the cluster"


def _without_managed_fields(raw: msgspec.Raw) -> msgspec.Raw:
    """They are about half of a pod. The copy also lets go of the page that it came in."""
    fields = _decode_fields(raw)
    metadata = _decode_fields(fields.get("metadata", b"{}"))
    metadata.pop("managedFields", None)
    return msgspec.Raw(msgspec.json.encode({**fields, "metadata": metadata}))
