"""What `terraform show -json` prints, for a plan or for a state."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec

from bayplan.kube.document import Source
from bayplan.kube.meta import FieldPath, Json, value_at
from bayplan.platforms.iac.aws import LONE_BLOCKS, NODE_GROUP
from bayplan.platforms.iac.resources import Action, Resource, ResourceSource
from bayplan.platforms.iac.values import UNKNOWN, Sensitive

_ACTIONS: dict[tuple[str, ...], Action] = {
    ("no-op",): "no-op",
    ("read",): "no-op",
    ("forget",): "no-op",  # it stays, unmanaged
    ("create",): "create",
    ("create", "forget"): "create",
    ("forget", "create"): "create",
    ("update",): "update",
    ("delete",): "delete",
    ("delete", "create"): "replace",
    ("create", "delete"): "replace",
}
_MODULE_CALL = re.compile(r'module\.([^.\[]+)(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?')


class _Change(msgspec.Struct):
    actions: tuple[str, ...]
    before: Json | None = None
    after: Json | None = None
    after_unknown: Any = None
    before_sensitive: Any = None
    after_sensitive: Any = None
    replace_paths: list[list[Any]] | None = None


class _Planned(msgspec.Struct):
    address: str
    type: str
    change: _Change
    name: str = ""
    mode: str = "managed"
    module_address: str = ""
    deposed: str | None = None


class _Stored(msgspec.Struct):
    address: str
    type: str
    mode: str = "managed"
    values: Json | None = None
    sensitive_values: Any = None
    deposed_key: str | None = None


class _Module(msgspec.Struct):
    resources: list[_Stored] = []
    child_modules: "list[_Module]" = []


class _Values(msgspec.Struct):
    root_module: _Module = msgspec.field(default_factory=_Module)


class _State(msgspec.Struct):
    values: _Values = msgspec.field(default_factory=_Values)


class _Deferred(msgspec.Struct):
    resource_change: _Planned


class _Plan(msgspec.Struct):
    resource_changes: list[_Planned] | None = None
    deferred_changes: list[_Deferred] | None = None
    prior_state: _State | None = None
    configuration: Json = {}


def from_plan(data: Json, output: Source) -> Iterator[Resource]:
    plan = msgspec.convert(data, _Plan)
    for index, planned in enumerate(plan.resource_changes or ()):
        if planned.mode == "managed" and not (planned.deposed and _is_superseded(planned, plan)):
            yield _planned(planned, plan, output, ("resource_changes", index))
    for index, deferred in enumerate(plan.deferred_changes or ()):
        yield _planned(deferred.resource_change, plan, output, ("deferred_changes", index, "resource_change"))
    if plan.prior_state:  # a subnet that is only looked up still gives its zone
        stored = _stored(plan.prior_state.values.root_module, output, ("prior_state", "values", "root_module"))
        yield from (resource for resource in stored if resource.type == "data.aws_subnet")


def from_state(data: Json, output: Source) -> Iterator[Resource]:
    return _stored(msgspec.convert(data, _State).values.root_module, output, ("values", "root_module"))


def _is_superseded(deposed: _Planned, plan: _Plan) -> bool:
    """Whether the object that took its place has its name, so that nothing of its own is left to delete."""
    current = (each for each in plan.resource_changes or () if each.address == deposed.address and not each.deposed)
    key = "node_group_name" if deposed.type == NODE_GROUP else "id"
    return any(value_at(each.change.before, (key,)) == value_at(deposed.change.before, (key,)) for each in current)


def _planned(planned: _Planned, plan: _Plan, output: Source, at: FieldPath) -> Resource:
    change = planned.change
    address = f"{planned.address} (deposed {planned.deposed})" if planned.deposed else planned.address
    source = ResourceSource("terraform", address, output, (*at, "change", "after"))
    if change.actions not in _ACTIONS:
        raise msgspec.ValidationError(f"{address} has actions that bayplan does not know")
    action = _ACTIONS[change.actions]
    before = {} if action == "create" else _attributes(planned.type, change.before, None, change.before_sensitive)
    after = _attributes(planned.type, change.after, change.after_unknown, change.after_sensitive)
    if action != "no-op":  # a value that has only now been marked is no less secret in the old state
        before = _marked_alike(before, after)
    return Resource(
        source,
        planned.type,
        action,
        before,
        after or (before if action == "no-op" else {}),
        creates_first=change.actions == ("create", "delete"),
        forcing=tuple(dict.fromkeys(str(path[0]) for path in change.replace_paths or () if path)),
        leftover=bool(planned.deposed),
        module=planned.module_address,
        references=partial(_references, plan.configuration, planned),
    )


def _stored(module: _Module, output: Source, at: FieldPath) -> Iterator[Resource]:
    for index, stored in enumerate(module.resources):
        if not stored.deposed_key:
            source = ResourceSource("terraform", stored.address, output, (*at, "resources", index, "values"))
            values = _attributes(stored.type, stored.values, None, stored.sensitive_values)
            yield Resource(
                source, f"data.{stored.type}" if stored.mode == "data" else stored.type, "no-op", values, values
            )
    for index, child in enumerate(module.child_modules):
        yield from _stored(child, output, (*at, "child_modules", index))


def _attributes(type_: str, values: Json | None, unknown: Any, sensitive: Any) -> Json:
    if values is None:
        return {}
    unknown, sensitive = (dict.fromkeys(values, True) if marks is True else marks for marks in (unknown, sensitive))
    marked: Json = _marked(values, unknown, sensitive)
    return _with_lone_blocks(marked) if type_.startswith("aws_") else marked


def _marked(value: Any, unknown: Any, sensitive: Any) -> Any:
    """The marks mirror the value's nesting. An unknown value itself is missing."""
    if unknown is True:
        return UNKNOWN
    if sensitive is True and value is not None:
        return Sensitive(value)
    if isinstance(value, dict):
        keys = {**value, **(unknown if isinstance(unknown, dict) else {})}
        return {key: _marked(value.get(key), value_at(unknown, (key,)), value_at(sensitive, (key,))) for key in keys}
    if isinstance(value, list):
        return [_marked(item, value_at(unknown, (i,)), value_at(sensitive, (i,))) for i, item in enumerate(value)]
    return value


def _marked_alike(before: Any, after: Any) -> Any:
    if isinstance(after, Sensitive) and before is not None and not isinstance(before, Sensitive):
        return Sensitive(before)
    if isinstance(before, dict):
        return {key: _marked_alike(item, value_at(after, (key,))) for key, item in before.items()}
    if isinstance(before, list):
        return [_marked_alike(item, value_at(after, (index,))) for index, item in enumerate(before)]
    return before


def _with_lone_blocks(value: Any, key: str = "") -> Any:
    if isinstance(value, list):
        items = [_with_lone_blocks(item) for item in value]
        return next(iter(items), None) if key in LONE_BLOCKS else items
    if isinstance(value, dict):
        return {name: _with_lone_blocks(item, name) for name, item in value.items()}
    return value


def _references(configuration: Json, planned: _Planned, attribute: FieldPath) -> set[str] | None:
    """A module's variable is followed to what its caller passes. A plan does not show what a local is."""
    module, calls = configuration.get("root_module"), []
    for call in _MODULE_CALL.finditer(planned.module_address):
        written = value_at(module, ("module_calls", call[1]))
        calls.append((planned.module_address[: call.start()], value_at(written, ("expressions",))))
        module = value_at(written, ("module",))
    declared = value_at(module, ("resources",)) or ()
    own = next((each for each in declared if value_at(each, ("address",)) == f"{planned.type}.{planned.name}"), None)
    if own is None:
        return None
    expression = own.get("expressions")
    for step in attribute:
        if isinstance(expression, list) and isinstance(step, str):  # a lone block
            expression = value_at(expression, (0,))
        if not isinstance(expression, dict) or "references" not in expression:
            expression = value_at(expression, (step,))
    scope, names = f"{planned.module_address}.".lstrip("."), value_at(expression, ("references",)) or []
    found = {f"{scope}{name}" for name in names if not name.startswith("var.")}
    for scope, passed in reversed(calls):
        variables = [name.removeprefix("var.") for name in names if name.startswith("var.")]
        names = [name for each in variables for name in value_at(passed, (each, "references")) or ()]
        found |= {f"{scope}{name}" for name in names if not name.startswith("var.")}
    return found
