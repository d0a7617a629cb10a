"""Asking a live server what its admission would do. The engine is handed a `Server`, and does no I/O itself."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol

from bayplan.kube.diff import Diff
from bayplan.kube.document import Document
from bayplan.kube.kinds import ObjectId
from bayplan.kube.meta import Json

_ADMISSION_KINDS = ("Namespace", "ServiceAccount", "PriorityClass", "RuntimeClass", "LimitRange", "ResourceQuota")
_POLICY_SUFFIXES = ("WebhookConfiguration", "AdmissionPolicy", "AdmissionPolicyBinding", "kyverno.io", "gatekeeper.sh")


class Answer(NamedTuple):
    """One of the three is set."""

    accepted: Json | None = None  # the object as it would be stored
    refusal: str = ""  # in the server's words
    gap: str = ""  # why there is no telling


class Server(Protocol):
    @property
    def objects(self) -> Mapping[ObjectId, Document]:
        """What was read from it, less the pods."""

    def create(self, data: Json) -> Answer: ...

    def patch(self, data: Json) -> Answer:
        """`data` is a JSON merge patch with the object's type and name. One that does not exist is created."""


def is_policy(kind: str) -> bool:
    return kind.endswith(_POLICY_SUFFIXES)


def steers_admission(kind: str) -> bool:
    return kind in _ADMISSION_KINDS or kind == "CustomResourceDefinition" or is_policy(kind)


def unseen(server: Server, planned: Iterable[Document]) -> list[ObjectId]:
    """The objects that steer admission and are otherwise in the plan than on the server, which stores no dry run."""
    now = {key: document for key, document in server.objects.items() if steers_admission(key.kind)}
    then = {document.id: document for document in planned if steers_admission(document.kind)}
    return sorted(key for key in now.keys() | then.keys() if _differs(now.get(key), then.get(key)))


def _differs(now: Document | None, then: Document | None) -> bool:
    if now is None or then is None or now is then:
        return now is not then
    relabelled = _own_labels(now) != _own_labels(then)
    return relabelled or bool(Diff(now.id, "update", now, then, has_defaults=True).fields)


def _own_labels(document: Document) -> dict[str, str]:
    return {key: value for key, value in document.obj.metadata.labels.items() if key != "kubernetes.io/metadata.name"}
