"""What the API server would call invalid, among the fields that bear on placement and rollouts."""

from collections.abc import Callable

from bayplan.kube.document import Document, Source, format_path
from bayplan.kube.meta import FieldPath, Json, Object
from bayplan.kube.validation.basics import Invalid
from bayplan.kube.validation.objects import check_object
from bayplan.kube.validation.strays import find_strays


def validated(data: Json, source: Source | None, warn: Callable[[str], None]) -> Document:
    """Like `Document.of`, raising InputError for the first fault."""
    # Strays come first: a misspelt field explains the missing one.
    untyped = Document(data["apiVersion"], data["kind"], Object(), data, source)
    for stray in find_strays(untyped.kind, data):
        if stray.matters:
            raise untyped.error(stray.cause, stray.field)
        warn(str(untyped.error(stray.cause, stray.field)))
    document = Document.of(data, source)
    try:
        check_object(document)
    except Invalid as invalid:
        raise document.error(invalid.cause, invalid.field) from None
    return document


def invalid_update(merged: Document) -> tuple[FieldPath, str] | None:
    """The first fault of an object that a merge produced."""
    try:
        check_object(merged)
    except Invalid as invalid:
        return invalid.field, f"{format_path(invalid.field)} would be invalid: {invalid.cause}"
    return None
