"""CEL as Kubernetes runs it, for any kind of policy. cel-python is imported when the first expression is needed."""

import re
from collections.abc import Iterable
from typing import Any

from bayplan.kube.cel.errors import UNKNOWN as UNKNOWN
from bayplan.kube.cel.errors import EvaluationError as EvaluationError
from bayplan.kube.cel.errors import Unsupported as Unsupported
from bayplan.kube.meta import Json, Model

_FREE_TEXT = re.compile(
    r"(?<!labels)(?<!annotations)(?<!Selector)(?<!data)\.\??(env|args|command|httpHeaders|stringData)\b"
    r"|\b(object|oldObject)\.\??data\b"
)


class Named(Model, frozen=True):
    """A variable, or a match condition."""

    name: str = ""
    expression: str = ""


class Scope:
    """Values by name, and `variables`, each of which sees those before it and is worked out when first used.

    A value that maps names to Python functions is a library, as in `resource.Get(...)`.
    """

    def __init__(self, values: Json, variables: Iterable[Named] = ()) -> None:
        from bayplan.kube.cel import evaluator

        self._run = evaluator.runner(values, {each.name: each.expression for each in variables})

    def value(self, expression: str) -> Any:
        """Raises EvaluationError where Kubernetes would fail too, and Unsupported where there is no telling."""
        return self._run(expression)

    def json(self, expression: str) -> Any:
        """The value in plain types. `Object{...}` and the like give a mapping."""
        from bayplan.kube.cel import evaluator

        return evaluator.as_json(self.value(expression))

    def holds(self, expression: str) -> bool:
        value = self.value(expression)
        if not isinstance(value, bool):
            raise Unsupported("an expression that gives neither true nor false")
        return value

    def all_hold(self, conditions: Iterable[Named]) -> bool:
        """For match conditions, of which one that is false outweighs any that fail."""
        faults: list[Exception] = []
        for condition in conditions:
            try:
                if not self.holds(condition.expression):
                    return False
            except (EvaluationError, Unsupported) as fault:
                faults.append(fault)
        if faults:
            raise max(faults, key=lambda fault: isinstance(fault, Unsupported))
        return True


def obstacle(expression: str, library: Iterable[str] = ()) -> str | None:
    """What in an expression cannot be run, whatever its input. `library` names further functions."""
    from bayplan.kube.cel import evaluator

    return evaluator.obstacle(expression, library)


def reads_free_text(expression: str) -> bool:
    """Whether it looks at the fields where secrets turn up."""
    return _FREE_TEXT.search(expression) is not None
