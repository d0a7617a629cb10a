"""A live cluster as an input. It is imported only when one is asked for."""

import os
from collections.abc import Iterable
from contextlib import closing

from bayplan.kube.document import Document, InputError
from bayplan.live.catalogue import NAMESPACED
from bayplan.live.client import connect
from bayplan.live.reading import Progress, Reading, read_cluster


class Connection:
    """It reads the kubeconfig at once, and contacts nothing before `read`."""

    def __init__(self, kubeconfig: str | os.PathLike[str] | None, context: str | None) -> None:
        for flag, value in (("--kubeconfig", kubeconfig), ("--context", context)):
            if value == "":  # an unset shell variable must not lead to whichever cluster is current
                raise InputError(f"{flag} is empty")
        self._client = connect(None if kubeconfig is None else os.fspath(kubeconfig), context)
        self.namespace = self._client.transport.target.namespace

    def read(self, progress: Progress) -> Reading:
        with closing(self._client):
            return read_cluster(self._client, progress)

    def in_namespace(self, documents: Iterable[Document]) -> tuple[Document, ...]:
        """Unlike -n, the context's namespace lets a manifest name another."""

        def placed(document: Document) -> Document:
            if document.obj.metadata.namespace or document.kind not in NAMESPACED or self.namespace == "default":
                return document
            metadata = (document.data.get("metadata") or {}) | {"namespace": self.namespace}
            return Document.of(document.data | {"metadata": metadata}, document.source)

        return tuple(map(placed, documents))
