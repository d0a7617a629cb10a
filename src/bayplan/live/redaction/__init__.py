"""What a snapshot keeps of each object. Hidden values become salted digests, so that they can still be compared."""

from collections.abc import Sequence

import msgspec

from bayplan.kube import merge
from bayplan.kube.document import Document
from bayplan.kube.kinds import KINDS
from bayplan.kube.meta import Json
from bayplan.kube.patch import outline
from bayplan.live import needs
from bayplan.live.redaction import built_in, custom, policies
from bayplan.live.redaction.hiding import Hider
from bayplan.platforms.kyverno.platform import POLICY_KINDS

_METADATA = ("name", "namespace", "generateName", "uid", "labels", "ownerReferences")
_TIMES = ("creationTimestamp", "deletionTimestamp")
_OTHER_BUILT_IN = ("CronJob", "ReplicationController", "MutatingWebhookConfiguration", "ServiceAccount")


class Redactor:
    """For the objects of one cluster, since its settings and policies decide which values placement needs."""

    def __init__(self, documents: Sequence[Document], salt: str) -> None:
        self._hider = Hider(salt, needs.annotation_keys(documents))
        self._config_maps = needs.config_maps(documents)
        self.unread = list(policies.blind_spots(documents))

    def redacted(self, document: Document) -> Json:
        data = document.data
        fields = {key: value for key, value in data.items() if key not in ("apiVersion", "kind", "metadata")}
        head = {"apiVersion": document.api_version, "kind": data["kind"], "metadata": self._metadata(document)}
        return head | self._body(document, fields)

    def _body(self, document: Document, fields: Json) -> Json:
        hider, kind = self._hider, document.kind
        if kind == "ConfigMap":
            keys = self._config_maps.get((document.namespace, document.name), set())
            return built_in.config_map(hider, fields, keys)
        if kind in POLICY_KINDS:
            return policies.policy(hider, fields)
        if kind in KINDS or kind in _OTHER_BUILT_IN:
            return built_in.fields(hider, kind, fields)
        return custom.fields(hider, kind, fields)

    def _metadata(self, document: Document) -> Json:
        metadata = document.data.get("metadata") or {}
        kept = {key: metadata[key] for key in (*_METADATA, *_TIMES) if metadata.get(key)}
        written = document.obj.metadata.annotations
        if document.kind == "Pod":  # they tell which template it was made from
            annotations = self._hider.annotations({k: v for k, v in written.items() if k != merge.LAST_APPLIED})
        else:
            annotations = {key: value for key, value in written.items() if self._hider.shows(key)}
        if last := merge.last_applied(document):
            annotations[merge.OUTLINE] = msgspec.json.encode(outline(last)).decode()
        return kept | ({"annotations": annotations} if annotations else {})
