"""Edits to objects, and their ways to the user: a rewritten file with its diff, or a patch."""

from bayplan.edits.operations import Append, Edit, NewObject, Operation, PathError, Remove, Set, applied, value_at

__all__ = ["Append", "Edit", "NewObject", "Operation", "PathError", "Remove", "Set", "applied", "value_at"]
