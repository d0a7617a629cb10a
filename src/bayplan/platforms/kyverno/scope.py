"""The variables that a rule sees: the request, and its `context`, each entry worked out when first used."""

from collections.abc import Callable, Iterable
from typing import Any

from bayplan.kube.meta import Json
from bayplan.platforms.kyverno.errors import RuleError, Unsupported
from bayplan.platforms.kyverno.expressions import search, substitute
from bayplan.platforms.kyverno.patterns import as_text
from bayplan.platforms.kyverno.policy import ApiCall, Entry, Variable

# Reads a path of the Kubernetes API. Raises RuleError for what does not exist, and Unsupported for what is unknown.
Get = Callable[[str], Json]
# What Kyverno provides and a simulated request cannot.
_UNKNOWN = ("images", "serviceAccountName", "serviceAccountNamespace")


class Scope:
    """Acts as the mapping at the root of an expression."""

    def __init__(self, values: Json, read: Get, outer: "Scope | None" = None, entry: Entry | None = None) -> None:
        self._values, self._read, self._outer, self._entry = values, read, outer, entry

    def binding(self, values: Json) -> "Scope":
        return Scope(values, self._read, self)

    def extended(self, entries: Iterable[Entry]) -> "Scope":
        """An entry sees only those before it, and may take over the name of one."""
        scope = self
        for entry in entries:
            scope = Scope({}, self._read, scope, entry)
        return scope

    def query(self, expression: str) -> Any:
        if "request.userInfo" in expression:
            raise Unsupported("request.userInfo")
        return search(expression, self)

    def fill(self, value: Any) -> Any:
        return substitute(value, self.query)

    def __contains__(self, name: str) -> bool:
        return name in _UNKNOWN or self._holder(name) is not None

    def get(self, name: str) -> Any:
        holder = self._holder(name)
        if holder is None:
            if name in _UNKNOWN:
                raise Unsupported(f"the variable {name}")
            return None
        if name not in holder._values:
            assert holder._outer is not None and holder._entry is not None
            holder._values[name] = holder._outer._load(holder._entry)
        return holder._values[name]

    def _holder(self, name: str) -> "Scope | None":
        scope: Scope | None = self
        while scope and name not in scope._values and not (scope._entry and scope._entry.name == name):
            scope = scope._outer
        return scope

    def _load(self, entry: Entry) -> Any:
        if entry.variable:
            return self._variable(entry.name, entry.variable)
        if entry.config_map:
            namespace, name = self.fill(entry.config_map.namespace), self.fill(entry.config_map.name)
            return self._read(f"/api/v1/namespaces/{namespace}/configmaps/{name}")
        if entry.api_call and entry.api_call.url_path and entry.api_call.method == "GET":
            return self._call(entry.api_call)
        raise Unsupported(f"its context {entry.name}, which reads from outside the cluster")

    def _variable(self, name: str, variable: Variable) -> Any:
        path, value = as_text(self.fill(variable.jmes_path)), self.fill(variable.value)
        try:
            if path:
                value = self.query(path) if variable.value is None else search(path, value)
        except RuleError:
            if variable.default is None:
                raise
            value = None
        if value is None and variable.default is None:
            raise RuleError(f"the variable {name} is null, and has no default")
        return self.fill(variable.default) if value is None else value

    def _call(self, call: ApiCall) -> Any:
        path = as_text(self.fill(call.url_path))
        try:
            found = self._read(path)
        except RuleError:
            if call.default is None:
                raise
            return call.default
        return search(as_text(self.fill(call.jmes_path)), found) if call.jmes_path else found
