"""What every object shares: metadata, conditions and the struct conventions."""

from datetime import datetime
from typing import Any

import msgspec

Json = dict[str, Any]
Labels = dict[str, str]
FieldPath = tuple[str | int, ...]


class Model(msgspec.Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True, gc=False):
    """Base of the typed objects. Immutable, dicts included by convention, so that forks can share them."""


class OwnerReference(Model, frozen=True):
    kind: str
    name: str
    api_version: str = ""
    controller: bool = False


class ObjectMeta(Model, frozen=True):
    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    uid: str = ""
    labels: Labels = {}
    annotations: Labels = {}
    owner_references: tuple[OwnerReference, ...] = ()
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None

    @property
    def controller(self) -> OwnerReference | None:
        return next((owner for owner in self.owner_references if owner.controller), None)


class Condition(Model, frozen=True):
    type: str
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None
    last_heartbeat_time: datetime | None = None


class Object(Model, frozen=True):
    metadata: ObjectMeta = ObjectMeta()


def find_condition(conditions: tuple[Condition, ...], type_: str) -> Condition | None:
    return next((condition for condition in conditions if condition.type == type_), None)


def scaled(value: int | str, total: int, *, round_up: bool) -> int:
    """Resolve a count that may be a percentage, such as `maxSurge: 25%`."""
    if isinstance(value, int):
        return value
    share = int(value.removesuffix("%")) * total
    return -(-share // 100) if round_up else share // 100


def value_at(data: Any, path: FieldPath) -> Any:
    """None if the field is absent."""
    for step in path:
        if not has_step(data, step):
            return None
        data = data[step]
    return data


def with_value(data: Any, path: FieldPath, value: object) -> Any:
    """A copy in which a field is set. Mappings that are missing on the way to it are made."""
    if not path:
        return value
    copy: Any = data.copy() if isinstance(data, dict) or has_step(data, path[0]) else {}
    copy[path[0]] = with_value(value_at(data, path[:1]), path[1:], value)
    return copy


def has_step(parent: Any, step: str | int) -> bool:
    if isinstance(step, int):
        return isinstance(parent, list) and 0 <= step < len(parent)
    return isinstance(parent, dict) and step in parent
