"""A live cluster as an input. It is imported only when one is asked for."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing

from bayplan.kube.document import Document, InputError
from bayplan.live.catalogue import namespaced_kinds
from bayplan.live.client import Client
from bayplan.live.kubeconfig import find_target
from bayplan.live.reading import Progress, Reading, read_cluster
from bayplan.live.transport import Transport

# Someone is waiting: a silent server gets one more try, and is reported within a minute.
_TIMEOUT_SECONDS, _RETRY_SECONDS = 25, 30


class Connection:
    """It reads the kubeconfig at once, and contacts nothing before `read`."""

    def __init__(self, kubeconfig: str | os.PathLike[str] | None, context: str | None) -> None:
        for flag, value in (("--kubeconfig", kubeconfig), ("--context", context)):
            if value == "":  # an unset shell variable must not lead to whichever cluster is current
                raise InputError(f"{flag} is empty")
        target = find_target(None if kubeconfig is None else os.fspath(kubeconfig), context)
        self.namespace = target.namespace
        self._client = Client(Transport(target), timeout=_TIMEOUT_SECONDS, retry_timeout=_RETRY_SECONDS)

    def read(self, progress: Progress, warn: Callable[[str], None], files: Sequence[Document] = ()) -> Reading:
        if warning := self._client.transport.warning:
            warn(warning)
        with closing(self._client):
            return read_cluster(self._client, progress, files)

    def in_namespace(self, documents: Iterable[Document]) -> tuple[Document, ...]:
        """Unlike -n, the context's namespace lets a manifest name another."""
        namespaced = namespaced_kinds()

        def placed(document: Document) -> Document:
            if document.obj.metadata.namespace or document.kind not in namespaced or self.namespace == "default":
                return document
            metadata = (document.data.get("metadata") or {}) | {"namespace": self.namespace}
            return Document.of(document.data | {"metadata": metadata}, document.source)

        return tuple(map(placed, documents))
