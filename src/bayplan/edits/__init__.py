"""Edits to objects, and their ways to the user: a rewritten file with its diff, or a patch.

    delivery = deliver([Edit(document, (Set(path, value),)), NewObject(data, beside=document)], manifests=applied)
    delivery.rewrites   # each has .path, .diff and .caveat; nothing is written yet
    delivery.patches    # each has .ref, .type, .data, .text, .command, .reason and .manager
    write(delivery.rewrites)

`deliver` takes all the changes of a run at once, in order, since several may fall in one file or on one object.
Both functions raise InputError. `manager_of` also serves for an object whose file is rewritten.
"""

from bayplan.edits.conforming import edited_text
from bayplan.edits.delivery import deliver
from bayplan.edits.managers import manager_of
from bayplan.edits.operations import Append, Edit, NewObject, Operation, PathError, Remove, Set, applied
from bayplan.edits.patches import Patch
from bayplan.edits.rendering import as_yaml
from bayplan.edits.writing import write

__all__ = [
    "Append",
    "Edit",
    "NewObject",
    "Operation",
    "Patch",
    "PathError",
    "Remove",
    "Set",
    "applied",
    "as_yaml",
    "deliver",
    "edited_text",
    "manager_of",
    "write",
]
