"""JSON Schemas of bayplan's own formats, generated from their types."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from bayplan.findings.waivers import WaiverObject, WaiverSpec
from bayplan.kube.meta import Json, Model, Object
from bayplan.kube.node import NodeGroupObject
from bayplan.kube.quantity import Quantity
from bayplan.kube.taints import EFFECTS
from bayplan.kube.validation.objects import MAX_NODES
from bayplan.platforms.operators.taught import WorkloadKindObject
from bayplan.results.base import FORMAT_VERSION
from bayplan.results.plan import Plan

_QUANTITY = r"^ *[+-]?[0-9.]*([numkMGTPE]|[KMGTPE]i|[eE][+-]?[0-9]+)? *$"

Whole = Annotated[int, Meta(ge=0)]
Count = Whole | Annotated[list[Whole], Meta(min_length=2, max_length=2, description="[min, max]")]
Texts = str | list[str]
Objects = Annotated[str | Json | list[str | Json], Meta(description="Paths relative to this file, or objects.")]
Refs = Annotated[Texts, Meta(description="kind/namespace/name or kind/name; kubectl's short names work.")]
Nodes = Annotated[Texts, Meta(description="Node names or label selectors.")]
Counts = dict[str, Whole] | list[dict[str, Whole]]


# A scenario as it is written. `inputs.scenario` reads it field by field, for the sake of its error messages, and a
# test keeps the two in step.
class Written(Model, frozen=True, forbid_unknown_fields=True):
    pass


class WorkloadExpect(Written, frozen=True):
    desired: Count | None = None
    running: Count | None = None
    pending: Count | None = None
    without_ip: Count | None = msgspec.field(default=None, name="withoutIP")
    not_started: Count | None = None
    not_created: Count | None = None
    lowest_available: Count | None = None
    created: Count | None = None
    deleted: Count | None = None
    rollout: Literal["complete", "stalled"] | None = None
    placed: dict[str, Count] | None = None


class MachinesExpect(Written, frozen=True):
    create: Count | None = None
    replace: Count | None = None
    delete: Count | None = None
    blocked: bool | None = None


class Expect(Written, frozen=True):
    """Whatever is left out is not compared."""

    workloads: dict[str, WorkloadExpect] | None = None
    drained: dict[str, bool] | None = None
    machines: dict[str, MachinesExpect] | None = None
    findings: Texts | None = None
    no_findings: Texts | None = None


class Step(Written, frozen=True):
    """One action, and what to expect once the cluster has settled."""

    apply: Objects | None = None
    delete: Refs | None = None
    scale: Counts | None = None
    restart: Refs | None = None
    cordon: Nodes | None = None
    uncordon: Nodes | None = None
    drain: Nodes | None = None
    fail: Nodes | None = None
    replace: Nodes | None = None
    resize: Counts | None = None
    taint: dict[str, Texts] | list[dict[str, Texts]] | None = None
    peak: Literal[True] | None = None
    expect: Expect | None = None


class Scenario(Object, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A cluster, the steps taken on it, and what to expect after each."""

    cluster: Objects
    steps: list[Step] | Step | None = None


_KINDS: dict[str, tuple[str, type[Object]]] = {
    "scenario": ("Scenario", Scenario),
    "nodegroup": ("NodeGroup", NodeGroupObject),
    "waiver": ("Waiver", WaiverObject),
    "workloadkind": ("WorkloadKind", WorkloadKindObject),
}

# What the readers check in code, for the sake of their messages, and so the types do not say. By type.
_NODES = {"minimum": 0, "maximum": MAX_NODES}
_NAMED = {"required": ["metadata", "spec"], "properties": {"metadata": {"required": ["name"]}}}
_SIZED = {"required": ["size"], "properties": {"size": {"required": ["cpu", "memory"]}}}
_RULES: dict[str, Json] = {
    "Plan": {"required": ["formatVersion"], "properties": {"formatVersion": {"const": FORMAT_VERSION}}},
    "NodeGroup": _NAMED,
    "NodeGroupSpec": {
        "properties": {
            **dict.fromkeys(("count", "minCount", "maxCount"), _NODES),
            "taints": {"items": {"pattern": f"^[^=:]+(=[^:]*)?:({'|'.join(EFFECTS)})$"}},
        },
        "anyOf": [{"required": ["instanceType"]}, _SIZED],
    },
    "Waiver": _NAMED,
    "WorkloadKind": _NAMED,
    "WaiverSpec": {"properties": {field: {"pattern": r"\S"} for field in WaiverSpec.__struct_fields__}},
    "WorkloadExpect": {"minProperties": 1},
    "Step": {
        "minProperties": 1,
        "if": {"required": ["expect"]},
        "then": {"maxProperties": 2},
        "else": {"maxProperties": 1},
    },
}


def json_schema(name: str) -> Json:
    """The schema for `plan`, or for a kind's name in lower case."""
    root = Plan if name == "plan" else _as_written(*_KINDS[name])
    _, types = msgspec.json.schema_components([root], schema_hook=_custom)
    types = {
        title: schema | {"allOf": [_RULES[title]]} if title in _RULES else schema for title, schema in types.items()
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **types.pop(root.__name__), "$defs": types}


def _as_written(kind: str, type_: type[Object]) -> type[msgspec.Struct]:
    """A typed view leaves out the two fields that chose it."""
    header: list[Any] = [("api_version", Literal["bayplan/v1"]), ("kind", Literal[kind])]
    namespace = {"__doc__": type_.__doc__}
    return msgspec.defstruct(
        kind, header, bases=(type_,), kw_only=True, forbid_unknown_fields=True, namespace=namespace
    )


def _custom(type_: type) -> Json:
    if type_ is not Quantity:
        raise NotImplementedError(type_)
    return {"type": ["string", "number"], "pattern": _QUANTITY, "description": "A quantity such as 250m, 2 or 512Mi."}
