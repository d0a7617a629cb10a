"""What a snapshot keeps of each object. Hidden values become salted digests, so that they can still be compared."""

from collections.abc import Sequence

import msgspec

from bayplan.kube import merge
from bayplan.kube.document import Document
from bayplan.kube.meta import Json
from bayplan.kube.patch import outline
from bayplan.live import catalogue
from bayplan.live.redaction import built_in, custom
from bayplan.live.redaction.hiding import Hider

_METADATA = ("name", "namespace", "generateName", "uid", "labels", "ownerReferences")
_TIMES = ("creationTimestamp", "deletionTimestamp")


class Redactor:
    """For the objects of one cluster, since its settings and policies decide which values placement needs."""

    def __init__(self, documents: Sequence[Document], salt: str) -> None:
        declarations = catalogue.declarations()
        annotations = [key for each in declarations for key in (*each.annotations, *each.find_annotations(documents))]
        self._hider = Hider(salt, annotations, [program for each in declarations for program in each.programs])
        self._kinds = {kind.kind: (kind, each.kept) for each in declarations for kind in each.kinds}
        self._config_maps = catalogue.config_maps(documents)
        self.unread = [gap for each in declarations for gap in each.find_snapshot_gaps(documents)]

    def redacted(self, document: Document) -> Json:
        data = document.data
        fields = {key: value for key, value in data.items() if key not in ("apiVersion", "kind", "metadata")}
        head = {"apiVersion": document.api_version, "kind": data["kind"], "metadata": self._metadata(document)}
        return head | self._body(document, fields)

    def _body(self, document: Document, fields: Json) -> Json:
        hider, kind = self._hider, document.kind
        if kind == "ConfigMap":
            keys = self._config_maps.get((document.namespace, document.name), {})
            return built_in.config_map(hider, fields, keys)
        declared, kept = self._kinds[kind]
        if declared.redact:
            return declared.redact(hider, fields)
        if declared.version:  # every cluster has it
            return built_in.fields(hider, kind, fields)
        return custom.fields(hider, kept, fields)

    def _metadata(self, document: Document) -> Json:
        metadata = document.data.get("metadata") or {}
        kept = {key: metadata[key] for key in (*_METADATA, *_TIMES) if metadata.get(key)}
        written = document.obj.metadata.annotations
        annotations = self._hider.annotations({k: v for k, v in written.items() if k != merge.LAST_APPLIED})
        if last := merge.last_applied(document):
            annotations[merge.OUTLINE] = msgspec.json.encode(outline(last)).decode()
        return kept | ({"annotations": annotations} if annotations else {})
