"""cel-python's evaluator, with Kubernetes' optional fields and with errors that say whose they are."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Any

import msgspec
from celpy.celparser import CELParseError, CELParser
from celpy.celtypes import BoolType, ListType, MapType
from celpy.evaluation import Activation, CELEvalError, Evaluator

from bayplan.kube.cel.errors import EvaluationError, Unsupported
from bayplan.kube.cel.functions import FUNCTIONS, combined, plain, strict
from bayplan.kube.cel.values import Failure, Unknown, from_json, has, select, worst
from bayplan.kube.digests import digest_in
from bayplan.kube.meta import Json

_MACROS = ("all", "exists", "exists_one", "filter", "map")
_CALLABLE = {*FUNCTIONS, *_MACROS, "has", "dyn"}
_STRING_OR_OPTIONAL = re.compile(r"""(//.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|([.[])\?|,(?=\s*[]}])""")
_LIBRARY_FAULTS = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, RecursionError)


def runner(values: Json, variables: dict[str, str]) -> Callable[[str], Any]:
    names = {name: from_json(value, name) for name, value in values.items()}
    names["variables"] = _Variables(variables, names)

    def run(expression: str) -> Any:
        result = _evaluated(expression, names)
        if isinstance(result, CELEvalError):
            raise _raised(result)
        return bool(result) if isinstance(result, BoolType) else result

    return run


def as_json(value: Any) -> Any:
    try:
        return msgspec.to_builtins(plain(value))
    except CELEvalError as error:
        raise _raised(error) from None
    except TypeError:
        raise Unsupported("a value that JSON cannot hold") from None


def _raised(error: CELEvalError) -> Exception:
    if isinstance(error, Failure):
        return EvaluationError(error.args[0])
    # The library's own words quote the input.
    return Unsupported(error.args[0] if isinstance(error, Unknown) else "an operation on values of these types")


def obstacle(expression: str, library: Iterable[str]) -> str | None:
    tree = _parsed(expression)
    if isinstance(tree, Unknown):
        return str(tree.args[0])
    if re.search(r"\bauthorizer\b|\.\??userInfo\b", expression):
        return "who makes the request"
    for call in tree.iter_subtrees():
        if call.data in ("ident_arg", "member_dot_arg"):
            name = call.children[0 if call.data == "ident_arg" else 1]
            if name not in _CALLABLE and name not in library:
                return f"the function {name}()"
            if name in _MACROS and len(call.children[-1].children) != 2:
                return f"{name}() with three arguments"
    return "the sets library" if re.search(r"\bsets\.\w+\(", expression) else None


@lru_cache(maxsize=4096)
def _parsed(expression: str) -> Any:
    """The grammar lacks `a.?b` and `a[?b]`, so they become selections from `a.asOptional()`. Trailing commas go."""
    if digest_in(expression):
        return Unknown("an expression that the snapshot hides")
    text = _STRING_OR_OPTIONAL.sub(lambda match: f".asOptional(){match[2]}" if match[2] else match[1] or "", expression)
    try:
        return _parser().parse(text)
    except CELParseError:
        return Unknown("syntax that bayplan does not read")


@cache
def _parser() -> CELParser:
    return CELParser()


def _evaluated(expression: str, names: Json) -> Any:
    tree = _parsed(expression)
    try:
        return tree if isinstance(tree, Unknown) else _Evaluator(tree, names).visit(tree)
    except CELEvalError as error:
        return error
    except _LIBRARY_FAULTS:
        return Unknown("an expression that the CEL library cannot run")


class _Variables(MapType):
    def __init__(self, expressions: dict[str, str], names: Json) -> None:
        super().__init__()
        self._waiting, self._names = dict(expressions), names

    def __contains__(self, name: Any) -> bool:
        if name in self._waiting:
            self[name] = _evaluated(self._waiting.pop(name), self._names)
        return super().__contains__(name)


class _Evaluator(Evaluator):
    """Each method takes the node of cel-python's grammar that it is named after."""

    def __init__(self, tree: Any, names: Json) -> None:
        super().__init__(tree, Activation(functions=FUNCTIONS))
        self._names = names

    def ident_value(self, name: str, root_scope: bool = False) -> Any:
        if name in self._names:
            return self._names[name]
        return FUNCTIONS.get(name) or Unknown(f"the name {name}")  # the names of types are functions

    def function_eval(self, name_token: Any, exprlist: Any = None) -> Any:
        if name_token not in FUNCTIONS:
            return Unknown(f"the function {name_token}()")
        return super().function_eval(name_token, exprlist)

    def method_eval(self, object: Any, method_ident: Any, exprlist: Any = None) -> Any:
        if isinstance(object, dict) and callable(function := dict.get(object, str(method_ident))):
            return strict(function)(*exprlist or ())
        if method_ident not in FUNCTIONS:
            return Unknown(f"the function {method_ident}()")
        return super().method_eval(object, method_ident, exprlist)

    def member_dot(self, tree: Any) -> Any:
        holder, field = tree.children
        return select(self.visit(holder), str(field))

    def member_object(self, tree: Any) -> Any:
        """`Object.spec{field: value}`. The type's name is not checked."""
        written = tree.children[1].children if len(tree.children) > 1 else []
        fields = {str(name): self.visit(value) for name, value in zip(written[::2], written[1::2], strict=True)}
        return worst(*fields.values()) or from_json(fields)

    def macro_has_eval(self, exprlist: Any) -> Any:
        """Only the last field may be absent."""
        selection = exprlist
        while selection.data != "member_dot":
            (selection,) = selection.children
        holder, field = selection.children
        return has(self.visit(holder), str(field))

    def member_dot_arg(self, tree: Any) -> Any:
        if tree.children[1] not in _MACROS:
            return super().member_dot_arg(tree)
        receiver, macro, arguments = tree.children
        items = self.visit(receiver)
        if not isinstance(items, list | dict):
            return worst(items) or Unknown(f"{macro}() on something that is no list")
        if len(arguments.children) != 2:
            return Unknown(f"{macro}() with three arguments")
        variable, body = arguments.children
        name = str(next(variable.find_data("ident")).children[0])
        return _gathered(macro, list(items), [self._with(name, item, body) for item in items])

    def _with(self, name: str, value: Any, body: Any) -> Any:
        return _Evaluator(body, self._names | {name: value}).visit(body)


def _gathered(macro: str, items: list[Any], results: list[Any]) -> Any:
    if macro in ("all", "exists"):
        return combined(results, macro == "exists")
    if error := worst(*results):
        return error
    if macro == "map":
        return ListType(results)
    kept = [item for item, result in zip(items, results, strict=True) if result]
    return ListType(kept) if macro == "filter" else BoolType(len(kept) == 1)
