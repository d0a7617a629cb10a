"""JSON patches."""

from functools import lru_cache
from typing import Any

import msgspec
import yaml

from bayplan.kube.meta import Json, value_at
from bayplan.platforms.kyverno.errors import RuleError, Unsupported


class Operation(msgspec.Struct, frozen=True):
    op: str
    path: str
    value: Any = None

    @property
    def steps(self) -> list[str]:
        return [step.replace("~1", "/").replace("~0", "~") for step in self.path.split("/")[1:]]


def patched(resource: Json, text: str) -> Json:
    """`patchesJson6902` is kinder than the RFC: it makes missing parents, and lets a missing key be removed."""
    for operation in _operations(text):
        if operation.op not in ("add", "replace", "remove"):
            raise Unsupported(f"the patch operation {operation.op}")
        try:
            resource = _applied(resource, operation.steps, operation)
        except (LookupError, TypeError, ValueError):
            if operation.op != "remove":
                raise RuleError(f"cannot {operation.op} {operation.path}") from None
    return resource


def strictly_patched(resource: Json, operations: tuple[Operation, ...]) -> Json:
    """As the RFC has it, for a MutatingPolicy. A `test` that fails leaves the resource as it was."""
    result = resource
    for operation in operations:
        if operation.op not in ("add", "replace", "remove", "test"):
            raise Unsupported(f"the patch operation {operation.op}")
        if operation.op == "test":
            if _found(result, operation.steps) != operation.value:
                return resource
            continue
        try:
            if _found(result, operation.steps[:-1]) is None:
                raise KeyError
            result = _applied(result, operation.steps, operation)
        except (LookupError, TypeError, ValueError):
            raise RuleError(f"cannot {operation.op} {operation.path}") from None
    return result


def _found(resource: Json, steps: list[str]) -> Any:
    return value_at(resource, tuple(int(step) if step.isdecimal() else step for step in steps))


@lru_cache(maxsize=256)
def _operations(text: str) -> tuple[Operation, ...]:
    try:
        if text.startswith("["):  # Kyverno takes this for JSON, even if it is YAML
            return msgspec.json.decode(text, type=tuple[Operation, ...])
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)):  # these can expand without bound
            raise Unsupported("YAML aliases in patchesJson6902")
        return msgspec.convert(msgspec.to_builtins(yaml.safe_load(text), str_keys=True), tuple[Operation, ...])
    except (yaml.YAMLError, ValueError, TypeError, RecursionError, msgspec.DecodeError):
        raise RuleError("patchesJson6902 is not a list of operations, each with op and path") from None


def _applied(parent: Any, steps: list[str], operation: Operation) -> Any:
    """A changed copy, which shares all that is off the path."""
    if not isinstance(parent, dict | list):
        raise TypeError
    copy: Any = parent.copy()
    step, *rest = steps
    key = step if isinstance(copy, dict) else len(copy) if step == "-" else int(step)
    if rest:
        if operation.op == "add" and isinstance(copy, dict) and copy.get(key) is None:
            copy[key] = [] if rest[0] == "-" or rest[0].isdecimal() else {}
        copy[key] = _applied(copy[key], rest, operation)
    elif operation.op == "remove":
        del copy[key]
    elif operation.op == "add" and isinstance(key, int):
        if key > len(copy):
            raise IndexError
        copy.insert(key + len(copy) + 1 if key < 0 else key, operation.value)
    elif operation.op == "replace" and isinstance(copy, dict) and key not in copy:
        raise KeyError
    else:
        copy[key] = operation.value
    return copy
