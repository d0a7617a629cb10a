"""What the API server would call invalid, among the fields that bear on placement and rollouts."""

from collections.abc import Callable

from bayplan.kube.document import Document, format_path
from bayplan.kube.meta import FieldPath
from bayplan.kube.validation.basics import Invalid
from bayplan.kube.validation.objects import check_object


def validate(document: Document, warn: Callable[[str], None]) -> None:
    """Raise InputError for the first fault. A stray field that cannot bear on placement is only warned of."""
    try:
        check_object(document)
    except Invalid as invalid:
        raise document.error(invalid.cause, invalid.field) from None


def invalid_update(merged: Document) -> tuple[FieldPath, str] | None:
    """The first fault of an object that a merge produced."""
    try:
        check_object(merged)
    except Invalid as invalid:
        return invalid.field, f"{format_path(invalid.field)} would be invalid: {invalid.cause}"
    return None
