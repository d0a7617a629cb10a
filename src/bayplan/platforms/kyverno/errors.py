"""The two ways in which evaluating a rule stops."""


class Unsupported(Exception):
    """The rule is beyond what bayplan evaluates, so its effect is unknown."""


class RuleError(Exception):
    """The rule fails, as it would in Kyverno."""


class MissingKey(RuleError):
    """A plain path names a key that is not there."""
