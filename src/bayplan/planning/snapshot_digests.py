"""Opening snapshots: wherever a digest stands for a value that the other inputs spell out, that value goes back in.

A digest that is left then differs from every value in the manifests, just as the value behind it does. So templates
compare and merge as they would on the live cluster, and the engine need not know of digests.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bayplan.kube import snapshot
from bayplan.kube.change import Change
from bayplan.kube.digests import digest, digest_in
from bayplan.kube.document import Document, InputError
from bayplan.kube.kinds import WORKLOAD_KINDS, Refs
from bayplan.kube.snapshot import ClusterSource
from bayplan.platforms.aws.cni import AWS_NODE
from bayplan.platforms.eks import eksctl
from bayplan.simulation.ownership import Families

_KEY = "BAYPLAN_SNAPSHOT_KEY"
_SHORTEST_KEY = 16


def snapshot_key() -> str:
    """Empty if none is set. One that is set but empty is most likely a CI secret that did not arrive."""
    key = os.environ.get(_KEY, "").strip()
    if _KEY in os.environ and len(key) < _SHORTEST_KEY:
        raise InputError(f"{_KEY} has fewer than {_SHORTEST_KEY} characters; make one with: openssl rand -hex 32")
    return key


def open_snapshots(cluster: Sequence[Document], changes: Iterable[Change]) -> Sequence[Document]:
    headers = [document for document in cluster if document.kind == snapshot.KIND]
    if not any(snapshot.read_header(header).salt for header in headers):
        return cluster
    files = {header.source and header.source.path for header in headers}
    written = [document for change in changes for document in (*change.apply, *change.previous)]
    for document in cluster:
        if (source := document.source) is None or source.path not in files:
            if document.kind not in ("Node", "Pod"):
                written.append(document)
        elif not isinstance(source, ClusterSource):
            document.source = ClusterSource(source.path, source)
    manifests = [document for document in written if not document.api_version.startswith("bayplan/")]
    opened = {header: _with_key(header, needed=bool(manifests)) for header in headers}
    salts = [salt for header in opened.values() if (salt := snapshot.read_header(header).salt)]
    texts = {text for document in written for text in _texts(document.data)}
    known = {digest(salt, text): text for salt in salts for text in texts}
    compared = _compared(cluster, written)
    return [Document.of(_revealed(d.data, known), d.source) if d in compared else opened.get(d, d) for d in cluster]


def _with_key(document: Document, *, needed: bool) -> Document:
    """The header, with the key as part of its salt. Without the key, every hidden value would look changed."""
    header = snapshot.read_header(document)
    if not header.key_check or not needed:
        return document
    key = snapshot_key()
    if digest(header.salt + key, "") != header.key_check:
        cause = f"{_KEY} holds another" if key else f"set {_KEY} to it"
        raise document.error(f"was taken with a key, which is needed to compare manifests with it; {cause}")
    return Document.of(document.data | {"salt": header.salt + key}, document.source)


def _compared(cluster: Sequence[Document], written: list[Document]) -> set[Document]:
    """The objects that these may be compared with. Going through all the pods of a large cluster would be slow."""
    refs = {AWS_NODE if document.kind == eksctl.KIND else document.ref for document in written}
    namespaces = {ref.split("/")[1] for ref in refs}
    custom = any("." in document.kind for document in written)  # those refer to each other
    near = [document for document in cluster if document.namespace in namespaces]
    workloads = [document for kind in WORKLOAD_KINDS for document in near if document.kind == kind]
    families = Families(workloads, [document for document in near if document.kind == "Pod"], Refs()).by_ref
    found = {d for d in cluster if (custom and "." in d.kind) or (d.kind != "Pod" and d.ref in refs)}
    for family in (families[ref] for ref in refs & families.keys()):
        found.update(family.replica_sets.values(), *family.pods.values())
    return found


def _texts(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _texts(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value
        if key == "configurationValues":  # JSON or YAML in a string, which eksctl turns into aws-node's env
            yield from re.findall(r"""[^\s"',{}]+""", value)


def _revealed(value: Any, known: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _revealed(item, known) for key, item in value.items()}
    if isinstance(value, list):
        return [_revealed(item, known) for item in value]
    return known.get(digest_in(value) or "", value) if isinstance(value, str) else value
