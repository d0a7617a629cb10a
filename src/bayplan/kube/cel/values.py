"""CEL's values, to and from JSON. In CEL an error is a value too, which `||` and `&&` may discard."""

from dataclasses import dataclass
from typing import Any

from celpy.celtypes import BoolType, DoubleType, IntType, ListType, MapType, StringType
from celpy.evaluation import CELEvalError

from bayplan.kube.cel.errors import UNKNOWN
from bayplan.kube.digests import digest_in

_SCALARS: dict[type, Any] = {bool: BoolType, int: IntType, float: DoubleType, str: StringType}


class Failure(CELEvalError):
    """An error that Kubernetes has too. Any other may be the library's own."""


class Unknown(CELEvalError):
    """Something that an offline plan cannot know."""


@dataclass(frozen=True)
class Optional:
    present: bool = False
    value: Any = None


def from_json(value: Any, key: str = "") -> Any:
    if value is UNKNOWN:
        return Unknown(f"{key}, which only the server knows")
    if type(value) is dict:
        return MapType({StringType(name): from_json(item, name) for name, item in value.items()})
    if type(value) is list:
        return ListType([from_json(item, key) for item in value])
    if type(value) is str and digest_in(value):
        return Unknown("a value that the input does not show")
    return _SCALARS[type(value)](value) if type(value) in _SCALARS else value


def select(holder: Any, key: Any) -> Any:
    """`holder.key` or `holder[key]`."""
    if error := worst(holder, key):
        return error
    if isinstance(holder, Optional):
        found = has(holder.value, key) if holder.present else False
        if isinstance(found, CELEvalError):
            return found
        return Optional(True, holder.value[key]) if found else Optional()
    found = has(holder, key)
    if isinstance(found, CELEvalError):
        return found
    if found:
        return holder[key]
    return Failure(f"index out of bounds: {int(key)}" if isinstance(holder, list) else f"no such key: {key}")


def has(holder: Any, key: Any) -> Any:
    if isinstance(holder, CELEvalError):
        return holder
    if isinstance(holder, Optional):
        return has(holder.value, key) if holder.present else BoolType(False)
    if isinstance(holder, list) and isinstance(key, int):
        return BoolType(0 <= int(key) < len(holder))
    if isinstance(holder, dict):
        return BoolType(key in holder)
    return Unknown(f"the field {key} of something that is no object")


def worst(*values: Any) -> CELEvalError | None:
    """Of several errors, one that leaves the result unknown."""
    errors = [value for value in values if isinstance(value, CELEvalError)]
    return min(errors, key=lambda error: isinstance(error, Failure), default=None)
