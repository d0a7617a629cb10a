"""The two ways in which an expression gives no value."""

UNKNOWN = object()  # stands, in the input, for a value that only the server knows


class Unsupported(Exception):
    """The expression is beyond what bayplan evaluates, so its result is unknown."""


class EvaluationError(Exception):
    """The expression fails, as it would in Kubernetes."""
