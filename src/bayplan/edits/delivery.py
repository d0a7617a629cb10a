"""Decide for each change whether it goes into a file or becomes a patch."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bayplan.edits.conforming import Unsafe, same
from bayplan.edits.operations import Edit, NewObject
from bayplan.edits.patches import Patch, patch_for
from bayplan.edits.rewriting import Rewrite, Rewriter
from bayplan.edits.sources import identity, place_of
from bayplan.inputs import File
from bayplan.kube.document import Document
from bayplan.kube.snapshot import ClusterSource

Change = Edit | NewObject


class Delivery(NamedTuple):
    rewrites: list[Rewrite]  # one for each file
    patches: list[Patch]  # one for each object that no file takes


def deliver(changes: Iterable[Change], *, manifests: Iterable[Document] = ()) -> Delivery:
    """Writes nothing. Raises InputError if a file has changed since it was read.

    An object with a uid is taken for part of a dump, and patched, unless it is among the `manifests` being applied.
    """
    applied = {id(document.source) for document in manifests}
    files: dict[object, tuple[File, list[Change]]] = {}
    delivery = Delivery([], [])
    for change in _combined(changes):
        try:
            file = _file_of(change.document if isinstance(change, Edit) else change.beside, applied)
            files.setdefault(identity(file), (file, []))[1].append(change)
        except Unsafe as reason:
            delivery.patches.append(patch_for(change, str(reason)))
    for file, group in files.values():
        rewrite, patches = _rewritten(file, group)
        delivery.patches.extend(patches)
        if rewrite and rewrite.after != rewrite.before:
            delivery.rewrites.append(rewrite)
    delivery.patches.sort(key=lambda patch: patch.type != "create")  # an edit may refer to a new object
    return delivery


def _combined(changes: Iterable[Change]) -> list[Change]:
    """One for each object. A later edit may be to the result of an earlier one, or to the same document."""
    found: dict[object, Change] = {}
    for change in changes:
        if isinstance(change, NewObject):
            found[change.data["kind"], change.result().ref] = change
            continue
        document, place = change.document, place_of(change.document)
        key = document.kind, document.ref, place and place.key
        first = found.get(key)
        found[key] = Edit(first.document, first.operations + change.operations) if isinstance(first, Edit) else change
    return [each for each in found.values() if isinstance(each, NewObject) or not same(each.document.data, each.data)]


def _file_of(document: Document | None, applied: set[int]) -> File:
    if document is None:
        raise Unsafe("it is a new object")
    place, served = place_of(document), bool(document.obj.metadata.uid)
    if isinstance(document.source, ClusterSource) and document.source.saved:
        raise Unsafe("it came from a snapshot of the cluster")
    if place is None and document.source and not served:
        raise Unsafe(f"it is rendered, so make the edit in {document.source.name} or what that refers to")
    if place is None:
        raise Unsafe("it is in the live cluster" if served else "it came from no file")
    if served and id(document.source) not in applied:
        raise Unsafe("it came from a dump of the cluster")
    if place.piped:
        raise Unsafe("it came from standard input")
    return place.file


def _rewritten(file: File, changes: Sequence[Change]) -> tuple[Rewrite | None, list[Patch]]:
    """All together if that works, as it does when every user of an anchor gets the same edit; or as many as do."""
    try:
        rewriter = Rewriter(file)
    except Unsafe as reason:
        return None, [patch_for(change, str(reason)) for change in changes]
    try:
        return rewriter.rewrite(changes), []
    except Unsafe:
        pass
    rewrite, taken, patches = None, list[Change](), []
    for change in changes:
        try:
            rewrite = rewriter.rewrite([*taken, change])
            taken.append(change)
        except Unsafe as reason:
            patches.append(patch_for(change, str(reason)))
    return rewrite, patches
