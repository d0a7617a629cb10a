"""A live cluster as an input. It is imported only when one is asked for."""

import os
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress

from bayplan.kube.document import Document, InputError
from bayplan.live.catalogue import listed, namespaced_kinds
from bayplan.live.client import Client
from bayplan.live.discovery import Discovery
from bayplan.live.dry_run import DryRuns
from bayplan.live.errors import ApiError
from bayplan.live.kubeconfig import find_target
from bayplan.live.reading import Progress, Reading, read_by_name, read_cluster
from bayplan.live.transport import Transport

_DEFAULT_SECONDS = 60  # the API server's own limit on a request
_MOST_SECONDS = 86_400


class Connection:
    """It reads the kubeconfig at once, and contacts nothing before `read`."""

    def __init__(self, kubeconfig: str | os.PathLike[str] | None, context: str | None, timeout: float | None) -> None:
        for flag, value in (("--kubeconfig", kubeconfig), ("--context", context)):
            if value == "":  # an unset shell variable must not lead to whichever cluster is current
                raise InputError(f"{flag} is empty")
        seconds = _DEFAULT_SECONDS if timeout is None else timeout
        if not 0 < seconds <= _MOST_SECONDS:
            raise InputError(f"--request-timeout is {seconds:g}; give seconds, above 0 and up to {_MOST_SECONDS:,}")
        target = find_target(None if kubeconfig is None else os.fspath(kubeconfig), context)
        self.namespace = target.namespace
        self._client = Client(Transport(target), timeout=seconds + 1, deadline=seconds, read_only=True)
        self._discovery = Discovery(self._client)
        self._namespaced = namespaced_kinds()

    def read(self, progress: Progress, warn: Callable[[str], None], files: Sequence[Document] = ()) -> Reading:
        if warning := self._client.transport.warning:
            warn(warning)
        with closing(self._client):
            return read_cluster(self._client, progress, files)

    def read_own(self, manifests: Iterable[Document], reading: Reading) -> list[Document]:
        """The live objects of those manifests whose kinds were not listed. It learns which kinds have a namespace."""
        lists = {kind.kind for kind in listed()}
        have = {document.id for document in reading.documents if document.kind not in lists}
        wanted = [each for each in manifests if each.kind not in lists and not each.api_version.startswith("bayplan/")]
        with closing(self._client):
            for document in wanted:
                with suppress(ApiError):
                    served = self._discovery.find(document.api_version, document.kind.partition(".")[0])
                    if served and served.namespaced:
                        self._namespaced.add(document.kind)
            unread = [document for document in self.in_namespace(wanted) if document.id not in have]
            return list(read_by_name(self._client, self._discovery, unread))

    def dry_runs(self, documents: list[Document]) -> DryRuns:
        """It keeps the connection for as long as the question is being answered."""
        server = DryRuns(self._client, self._discovery, documents)
        weakref.finalize(server, self._client.close)
        return server

    def in_namespace(self, documents: Iterable[Document]) -> tuple[Document, ...]:
        """Unlike -n, the context's namespace lets a manifest name another."""
        namespaced = self._namespaced

        def placed(document: Document) -> Document:
            if document.obj.metadata.namespace or document.kind not in namespaced or self.namespace == "default":
                return document
            metadata = (document.data.get("metadata") or {}) | {"namespace": self.namespace}
            return Document.of(document.data | {"metadata": metadata}, document.source)

        return tuple(map(placed, documents))
