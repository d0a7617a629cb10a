"""What `pulumi preview --json` and `pulumi stack export` print."""

import re
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

import msgspec

from bayplan.kube.document import Source, format_path
from bayplan.kube.meta import FieldPath, Json
from bayplan.platforms.iac import aws
from bayplan.platforms.iac.resources import Action, Resource, ResourceSource
from bayplan.platforms.iac.spelling import camel_case, snake_case
from bayplan.platforms.iac.values import UNKNOWN, Sensitive

_UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
_SIGNATURE, _SECRET = "4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"
_TYPES = {
    "aws:eks/cluster:Cluster": aws.CLUSTER,
    "aws:eks/nodeGroup:NodeGroup": aws.NODE_GROUP,
    "aws:eks/addon:Addon": aws.ADDON,
    "aws:eks/fargateProfile:FargateProfile": aws.FARGATE_PROFILE,
    "aws:ec2/launchTemplate:LaunchTemplate": aws.TEMPLATE,
    "aws:ec2/subnet:Subnet": aws.SUBNET,
    "aws:autoscaling/group:Group": aws.AUTO_SCALING_GROUP,
    "kubernetes:helm.sh/v3:Release": "helm_release",
}
_OBJECT = re.compile(r"kubernetes:(?!helm\.sh|yaml|kustomize)(?:core/)?([^:]+):(\w+)(?<!Patch)")
_ACTIONS: dict[str, Action] = {
    "create": "create",
    "update": "update",
    "delete": "delete",
    **dict.fromkeys(("replace", "create-replacement", "delete-replaced"), "replace"),
    **dict.fromkeys(("same", "read", "refresh", "import", "discard", "remove-pending-replace"), "no-op"),
    **dict.fromkeys(("read-replacement", "import-replacement", "discard-replaced"), "no-op"),
}
_NAMES = ("nodeGroupName", "fargateProfileName", "addonName", "name")


class _State(msgspec.Struct, rename="camel"):
    type: str
    urn: str = ""
    id: str = ""
    custom: bool = True
    delete: bool = False  # it was replaced, and has yet to go
    inputs: Json | None = None
    outputs: Json | None = None
    parent: str = ""
    retain_on_delete: bool = False
    property_dependencies: dict[str, list[str] | None] | None = None


class _Step(msgspec.Struct, rename="camel"):
    op: str
    urn: str
    old_state: _State | None = None
    new_state: _State | None = None
    diff_reasons: list[str] | None = None
    replace_reasons: list[str] | None = None
    detailed_diff: Json | None = None


class _Preview(msgspec.Struct):
    steps: list[_Step] | None = None


class _Deployment(msgspec.Struct):
    resources: list[_State] | None = None


def from_preview(data: Json, output: Source) -> Iterator[Resource]:
    by_urn: dict[str, list[tuple[int, _Step]]] = {}
    for index, step in enumerate(msgspec.convert(data, _Preview).steps or ()):
        if step.op not in _ACTIONS or not (step.old_state or step.new_state):
            raise msgspec.ValidationError(f"steps[{index}] has no state, or an op that bayplan does not know")
        by_urn.setdefault(step.urn, []).append((index, step))
    for steps in by_urn.values():
        index, step = max(steps, key=lambda each: (_ACTIONS[each[1].op] != "no-op", each[1].op == "replace"))
        yield _resource(step, [each.op for _, each in steps], output, ("steps", index, "newState", "inputs"))


def from_export(data: Json, output: Source) -> Iterator[Resource]:
    for index, state in enumerate(msgspec.convert(data["deployment"], _Deployment).resources or ()):
        if not state.delete:
            at = ("deployment", "resources", index, "inputs")
            yield _resource(_Step("same", state.urn, state, state), [], output, at)


def _resource(step: _Step, ops: list[str], output: Source, at: FieldPath) -> Resource:
    old, new, action = step.old_state, step.new_state, _ACTIONS[step.op]
    state = new or old
    assert state is not None
    if action == "replace" and new is None:  # the leftover of an earlier replacement
        action = "delete"
    if not state.custom or (action == "delete" and state.retain_on_delete):
        action = "no-op"
    was = _marked((old and old.inputs) or {}, (), ())
    now = _marked((new and new.inputs) or {}, (), step.detailed_diff or step.diff_reasons or ())
    if kind := _OBJECT.fullmatch(state.type):
        type_, head = "kubernetes_object", {"apiVersion": kind[1], "kind": kind[2]}
        before, after = head | was, head | now
    else:
        type_ = _TYPES.get(state.type, state.type)
        before, after = _attributes(type_, action, old, was, now)
    return Resource(
        ResourceSource("pulumi", _address(step.urn), output, at),
        type_,
        action,
        {} if action == "create" else before,
        {} if action == "delete" else before if action == "no-op" and old else after,
        creates_first=_creates_first(ops, was, now),
        forcing=tuple(map(snake_case, step.replace_reasons or ())),
        module=state.parent,
        references=partial(_references, state),
    )


def _attributes(type_: str, action: Action, old: _State | None, was: Json, now: Json) -> tuple[Json, Json]:
    """Inputs, and for the rest the old outputs, such as generated names."""
    outputs = {"id": old.id} | _marked(old.outputs or {}, (), ()) if old else {}
    kept = {key: value for key, value in outputs.items() if key not in was} if action == "update" else {}
    if type_ == aws.TEMPLATE and action != "no-op":
        kept["latestVersion"] = UNKNOWN
        if now.get("updateDefaultVersion"):
            kept["defaultVersion"] = UNKNOWN
    return aws.from_camel_case(outputs | was), aws.from_camel_case(kept | now)


def _creates_first(ops: list[str], was: Json, now: Json) -> bool:
    if "create-replacement" in ops and "delete-replaced" in ops:
        return ops.index("create-replacement") < ops.index("delete-replaced")
    was, now = (each["metadata"] if isinstance(each.get("metadata"), dict) else each for each in (was, now))
    return not any(isinstance(now.get(key), str) and now[key] == was.get(key) for key in _NAMES)


def _marked(value: Any, path: FieldPath, edited: Collection[str]) -> Any:
    """A preview withholds a secret, so only the step's list of differences tells whether it changes."""
    if value == _UNKNOWN:
        return UNKNOWN
    if value == "[secret]" or (isinstance(value, dict) and value.get(_SIGNATURE) == _SECRET):
        here = f"{format_path(path)}."
        paths = (re.sub(r'\["(.*?)"\]', r".\1", each) for each in edited)
        return Sensitive(
            edited=any(here.startswith((f"{each}.", f"{each}[")) or each.startswith(here) for each in paths)
        )
    if isinstance(value, dict):
        return {key: _marked(item, (*path, key), edited) for key, item in value.items() if not key.startswith("__")}
    if isinstance(value, list):
        return [_marked(item, (*path, index), edited) for index, item in enumerate(value)]
    return value


def _address(urn: str) -> str:
    """Its type, under those of its parents, and its name."""
    return urn.split("::", 2)[-1]


def _references(state: _State, attribute: FieldPath) -> list[str]:
    urns = (state.property_dependencies or {}).get(camel_case(str(attribute[0])))
    return [_address(urn) for urn in urns or ()]
