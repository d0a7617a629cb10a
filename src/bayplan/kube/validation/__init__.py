"""What the API server would call invalid."""

from collections.abc import Callable, Iterable

from bayplan.kube.document import TEMPLATE_LEFT, Document, Source, format_path
from bayplan.kube.meta import FieldPath, Json, Object
from bayplan.kube.validation.basics import Invalid
from bayplan.kube.validation.objects import check_counts, check_object
from bayplan.kube.validation.strays import Stray, find_strays, placed
from bayplan.kube.workloads import WorkloadObject

Warn = Callable[[str], None]


def validated(data: Json, source: Source | None, warn: Warn, *, manifest: bool = False) -> Document:
    """Like `Document.of`, raising InputError for the first fault.

    A sketch of a cluster need only be right in what bears on placement. A manifest is going to a server.
    """
    # Strays come first: a misspelt field explains the missing one.
    untyped = Document(data["apiVersion"], data["kind"], Object(), data, source)
    strays = list(find_strays(untyped.kind, data))
    _report(untyped, strays, warn)
    document = Document.of(data, source)
    try:
        check_object(document)
        if manifest:
            _check_manifest(document, {stray.field for stray in strays}, warn)
    except Invalid as invalid:
        raise document.error(invalid.cause, invalid.field) from None
    return document


def check_usable(document: Document) -> None:
    """For an object with a uid. Dumps get redacted and servers differ, so this asks only what a plan cannot lack."""
    try:
        check_counts(document.obj)
    except Invalid as invalid:
        raise document.error(invalid.cause, invalid.field) from None


def warn_of_slips(document: Document, warn: Warn) -> None:
    """For an object with a uid. They are no error, since its server may have been a newer one."""
    for stray in find_strays(document.kind, document.data):
        if stray.matters:
            warn(f"{document.error(stray.cause, stray.field)} (ignored)")


def _check_manifest(document: Document, reported: set[FieldPath], warn: Warn) -> None:
    from bayplan.kube.validation.server import check_as_server  # its tables are not needed without a manifest

    unknown = (stray for stray in check_as_server(document.data) if stray.field not in reported)
    _report(document, (placed(document.kind, stray) for stray in unknown), warn)
    if not isinstance(document.obj, WorkloadObject):
        return
    # The server takes any text for an image, so a chart may get this far unrendered.
    for index, container in enumerate(document.obj.spec.template.spec.containers):
        if "{{" in container.image:
            warn(str(document.error(TEMPLATE_LEFT, ("spec", "template", "spec", "containers", index, "image"))))


def _report(document: Document, strays: Iterable[Stray], warn: Warn) -> None:
    for stray in strays:
        if stray.matters:
            raise document.error(stray.cause, stray.field)
        warn(str(document.error(stray.cause, stray.field)))


def invalid_update(merged: Document) -> tuple[FieldPath, str] | None:
    """The first fault of an object that a merge produced."""
    try:
        check_object(merged)
    except Invalid as invalid:
        return invalid.field, f"{format_path(invalid.field)} would be invalid: {invalid.cause}"
    return None
