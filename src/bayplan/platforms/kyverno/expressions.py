"""JMESPath as Kyverno runs it, and the `{{ }}` substitution around it."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.visitor import Options, TreeInterpreter

from bayplan.platforms.kyverno.errors import MissingKey, RuleError, Unsupported
from bayplan.platforms.kyverno.functions import KyvernoFunctions
from bayplan.platforms.kyverno.patterns import as_text

# The innermost variables; one level of single braces may stand inside, as in a JSON literal.
_VARIABLE = re.compile(r"(?<!\\)\{\{((?:[^{}]|\{[^{}]*\})*)\}\}")
_MOST_NESTING = 10


class _Interpreter(TreeInterpreter):
    def visit_comparator(self, node: Any, value: Any) -> Any:
        """Only numbers have an order, where Python's JMESPath orders strings too."""
        if node["value"] in ("eq", "ne"):
            return super().visit_comparator(node, value)
        left, right = (self.visit(child, value) for child in node["children"])
        return self.COMPARATOR_FUNC[node["value"]](left, right) if {type(left), type(right)} <= {int, float} else None


_INTERPRETER = _Interpreter(Options(custom_functions=KyvernoFunctions()))


class _Compiled(NamedTuple):
    tree: Any
    path: tuple[str | int, ...] | None  # if the expression is nothing but keys and indexes


def search(expression: str, data: Any) -> Any:
    """Unlike standard JMESPath, a plain path to a missing key is an error; within a larger expression it is null."""
    tree, path = _compile(expression.strip())
    if path is not None:
        return _follow(expression.strip(), path, data)
    try:
        return _INTERPRETER.visit(tree, data)
    except (JMESPathError, TypeError, ValueError, RecursionError) as error:
        raise RuleError(f"{expression.strip()}: {error}") from None


def substitute(value: Any, query: Callable[[str], Any]) -> Any:
    """Fill in the variables in every string and key. A string that is one variable takes that variable's type."""
    if isinstance(value, dict):
        return {as_text(substitute(key, query)): substitute(each, query) for key, each in value.items()}
    if isinstance(value, list):
        return [substitute(each, query) for each in value]
    return _fill(value, query) if isinstance(value, str) and "{{" in value else value


def _fill(text: str, query: Callable[[str], Any]) -> Any:
    def value_of(variable: re.Match[str]) -> Any:
        expression = variable[1].strip()
        if expression == "@" or expression.startswith("-"):
            raise Unsupported(f"the variable {variable[0]}")
        return query(expression)

    for _ in range(_MOST_NESTING):
        if only := _VARIABLE.fullmatch(text):
            return value_of(only)
        text, found = _VARIABLE.subn(lambda variable: as_text(value_of(variable)), text)
        if not found:
            return text.replace("\\{{", "{{")
    raise Unsupported(f"variables nested more than {_MOST_NESTING} deep")


@lru_cache(maxsize=1024)
def _compile(expression: str) -> _Compiled:
    try:
        tree = jmespath.compile(expression).parsed
    except (JMESPathError, RecursionError):
        raise RuleError(f"{expression:.200} is not valid JMESPath") from None
    return _Compiled(tree, _path(tree))


def _path(tree: Any) -> tuple[str | int, ...] | None:
    if tree["type"] in ("field", "index"):
        return (tree["value"],)
    if tree["type"] not in ("subexpression", "index_expression"):
        return None
    parts = [_path(child) for child in tree["children"]]
    return tuple(step for part in parts if part for step in part) if all(parts) else None


def _follow(expression: str, path: tuple[str | int, ...], data: Any) -> Any:
    for step in path:
        if isinstance(step, int):
            data = data[step] if isinstance(data, list) and -len(data) <= step < len(data) else None
        elif not hasattr(data, "get"):
            return None
        elif step in data:
            data = data.get(step)
        else:
            raise MissingKey(f"{expression} does not exist")
    return data
