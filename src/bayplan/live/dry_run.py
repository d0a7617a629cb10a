"""Dry runs on a live cluster: few, each sent once, and never of a Secret."""

import re
from collections.abc import Iterable

import msgspec

from bayplan.kube.document import Document
from bayplan.kube.dry_run import Answer
from bayplan.kube.meta import Json
from bayplan.live.client import DRY_RUN, Client
from bayplan.live.discovery import Discovery
from bayplan.live.errors import ApiError

MOST_CALLS = 500
_REFUSALS = (400, 403, 422)
_NO_PERMISSION = re.compile(r'User ".*" cannot |attempting to grant RBAC permissions')


class DryRuns:
    """A `kube.dry_run.Server`. Seeds and the trials of `fix` ask the same again, and get the answer that was kept."""

    def __init__(self, client: Client, discovery: Discovery, documents: Iterable[Document]) -> None:
        self.objects = {document.id: document for document in documents if document.kind not in ("Pod", "Event")}
        self._client, self._discovery = client, discovery
        self._answers: dict[tuple[str, bytes], Answer] = {}
        self._calls = 0
        self._silent = False

    def create(self, data: Json) -> Answer:
        return self._answer("POST", data)

    def patch(self, data: Json) -> Answer:
        return self._answer("PATCH", data)

    def _answer(self, method: str, data: Json) -> Answer:
        key = (method, msgspec.json.encode(data, order="sorted"))
        if key not in self._answers:
            try:
                self._answers[key] = self._send(method, data)
            except ApiError as error:
                self._silent |= error.status == 0
                self._answers[key] = _failure(error)
        return self._answers[key]

    def _send(self, method: str, data: Json) -> Answer:
        if self._silent:
            return Answer(gap="it stopped answering")
        if self._calls >= MOST_CALLS:
            return Answer(gap=f"the limit of {MOST_CALLS} dry runs is used up")
        served = self._discovery.find(data["apiVersion"], data["kind"])
        if served is None:
            return Answer(gap=f"it does not serve {data['kind']} of {data['apiVersion']} yet")
        metadata = data["metadata"]
        namespace = metadata.get("namespace") or "default" if served.namespaced else ""
        path = served.resource.path(namespace, metadata["name"] if method == "PATCH" else "")
        self._calls += 1
        try:
            accepted = self._client.decoded(self._client.request(method, path, DRY_RUN, data), Json, path)
        except ApiError as error:
            if error.status == 409 and method == "POST" and metadata.get("name"):  # it is there, and could not be read
                return self._send("PATCH", data)
            if error.status == 404 and error.said.startswith("namespaces "):
                return Answer(gap=f"namespace {namespace} does not exist yet")
            raise
        return Answer(accepted)


def _failure(error: ApiError) -> Answer:
    # The name that the server made up for a pod is in the way, and differs from run to run.
    said = re.sub(r'^(?:pods "[^"]*" is forbidden|Pod "[^"]*" is invalid): ', "", error.said).strip()
    if error.status == 0:
        return Answer(gap="it stopped answering")
    if error.status == 403 and _NO_PERMISSION.search(said):
        return Answer(gap="you may not make this dry run; deploy/asker.yaml has a role for it")
    if "does not support dry run" in said:
        return Answer(gap=f"{said}, as it has side effects")
    if said.startswith("admission webhook ") or "failed calling webhook" in said or error.status in _REFUSALS:
        return Answer(refusal=said or f"status {error.status}")
    return Answer(gap=f"it answered {error.status}")
