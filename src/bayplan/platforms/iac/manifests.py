"""The Kubernetes objects that a resource makes, with every sensitive value taken out."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec

from bayplan.inputs.entry import Entry
from bayplan.inputs.loader import Loader
from bayplan.inputs.reader import ignore
from bayplan.kube.document import Document, InputError, format_path, too_deep
from bayplan.kube.meta import FieldPath, Json, value_at, with_value
from bayplan.platforms.iac import blocks
from bayplan.platforms.iac.resources import Gap, Resource, unreadable
from bayplan.platforms.iac.spelling import block_path
from bayplan.platforms.iac.values import UNKNOWN, Sensitive, is_opaque, leaves, readable, revealed

RELEASE = "helm_release"
# The attribute that holds the objects.
_HOLDERS: dict[str, FieldPath] = {
    "kubernetes_object": (),
    "kubernetes_manifest": ("manifest",),
    "kubectl_manifest": ("yaml_body",),
    "kustomization_resource": ("manifest",),
    RELEASE: ("manifest",),
}
# Any text will do in these fields, so long as it differs when the real one does.
_TEXT = re.compile(
    r".*(\.env\.value|\.image|\.args|\.command|\.annotations\..*|(Ref|\.secret|\.configMap|Secrets)\.(name|secretName))"
    r"|(data|stringData)\..*"
)
_BEARS_ON_PLACEMENT = re.compile(
    r"(.*\.)?(spec|template|containers|initContainers)"
    r"|(.*\.)?(replicas|parallelism|resources|nodeSelector|nodeName|affinity|tolerations|topologySpreadConstraints"
    r"|priorityClassName|runtimeClassName|schedulerName|selector|hostPort|hostNetwork|strategy|updateStrategy|claimName"
    r"|storageClassName|m(in|ax)(Available|Unavailable|Replicas)|hard|limits|template\.metadata\.labels)(\..*)?"
    r"|value|metadata(\.name|\.namespace)?"
)
# What the provider leaves unknown in a new object when it is not set.
_COMPUTED = {"resources", "limits", "requests", "strategy", "updateStrategy", "rollingUpdate", "selector", "labels"}
_COMPUTED |= {"nodeName", "schedulerName", "storageClassName", "name", "replicas", "defaultRequest"}
_BY_HAND = "Give the object as a manifest, with -f."


class Objects(NamedTuple):
    before: list[Document]
    after: list[Document]
    gaps: list[Gap]


def makes_objects(resource: Resource) -> bool:
    return resource.type in _HOLDERS or blocks.kind_of(resource.type) is not None


def objects_of(resource: Resource, warn: Callable[[str], None] = ignore) -> Objects:
    """An unchanged sensitive value is the same placeholder on both sides, so that it counts as no change."""
    if not makes_objects(resource):
        return Objects([], [], [])
    holder = _HOLDERS.get(resource.type, ())
    try:
        old, new = _written(resource, resource.before), _written(resource, resource.after)
    except (ValueError, RecursionError):
        raise resource.error(f"{format_path(holder)} is not valid YAML or JSON") from None
    if resource.after and not new and resource.type != RELEASE:
        return Objects([], [], [unreadable(resource, holder)])
    found = Objects([], [], [])
    for key in old | new:
        gaps = list(_gaps(resource, old.get(key), new.get(key)))
        try:
            before = _documents(resource, _concealed(old.get(key), old.get(key)), None)
            after = _documents(resource, _concealed(new.get(key), old.get(key)), warn)
        except InputError as error:
            before, after, gaps = [], [], gaps or [_invalid(resource, error)]
        found.before.extend(before)
        found.after.extend(after)
        found.gaps.extend(gaps)
    return found


def _written(resource: Resource, attributes: Json) -> dict[str, Json]:
    """The objects on one side of the change, by a key that is the same on both."""
    if not attributes:
        return {}
    if kind := blocks.kind_of(resource.type):
        return {"": blocks.manifest(kind, attributes)}
    value = value_at(attributes, _HOLDERS[resource.type])
    if resource.type == RELEASE:
        return _rendered(attributes) if isinstance(value, str) and value else {}
    if resource.type == "kubectl_manifest":  # always marked sensitive, though only its sensitive_fields are
        value = _from_yaml(revealed(value), attributes)
    elif isinstance(value, str):
        value = msgspec.json.decode(value)
    return {"": value} if isinstance(value, dict) else {}


def _from_yaml(text: object, attributes: Json) -> Any:
    import yaml  # slow to import

    try:
        data = msgspec.to_builtins(yaml.safe_load(text)) if isinstance(text, str) else None
    except (yaml.YAMLError, TypeError):
        raise ValueError from None
    if too_deep(data):
        raise ValueError
    for dotted in readable(attributes.get("sensitive_fields")) or ():
        path = tuple(str(dotted).split("."))
        if (secret := value_at(data, path)) is not None:
            data = with_value(data, path, Sensitive(secret))
    if isinstance(data, dict) and (namespace := attributes.get("override_namespace")):
        return with_value(data, ("metadata", "namespace"), namespace)
    return data


def _rendered(release: Json) -> dict[str, Json]:
    """A chart may copy a sensitive value anywhere."""
    hidden = (value.value for _, value in leaves(release) if isinstance(value, Sensitive))
    secrets = [text for value in hidden for _, text in leaves(value) if isinstance(text, str) and text]
    found = {}
    for key, data in msgspec.json.decode(release["manifest"], type=dict[str, Json]).items():
        for path, text in list(leaves(data)):
            if isinstance(text, str) and any(each == text or (len(each) > 7 and each in text) for each in secrets):
                data = with_value(data, path, Sensitive(text))
        if not value_at(data, ("metadata", "namespace")) and release.get("namespace"):
            data = with_value(data, ("metadata", "namespace"), release["namespace"])
        found[key] = data
    return found


def _dotted(path: FieldPath) -> str:
    return ".".join(step for step in path if isinstance(step, str))


def _concealed(value: Any, before: Any, path: FieldPath = ()) -> Any:
    if is_opaque(value) and _TEXT.fullmatch(_dotted(path)):
        text = "(unknown)" if value is UNKNOWN else "(sensitive)" if value == before else "(sensitive, new)"
        return [text] if path[-1] in ("args", "command") else text
    if isinstance(value, dict):
        if value.get("kind") == "Secret" and not path:
            value = value | {
                key: _keys_only(value.get(key), value_at(before, (key,))) for key in ("data", "stringData")
            }
        items = ((key, _concealed(item, value_at(before, (key,)), (*path, key))) for key, item in value.items())
        return {key: item for key, item in items if item is not None}
    if isinstance(value, list):
        found = (_concealed(item, value_at(before, (index,)), (*path, index)) for index, item in enumerate(value))
        return [item for item in found if item is not None]
    return readable(value, before)


def _keys_only(data: Any, before: Any) -> Json | None:
    """Pods only ask which keys a Secret has. Keys that cannot be seen are taken to stay."""
    keys = revealed(before if is_opaque(data) and revealed(data) is None else data)
    return dict.fromkeys(keys, "") if isinstance(keys, dict) else None


def _gaps(resource: Resource, old: Json | None, new: Json | None) -> Iterator[Gap]:
    """For the values that change, matter, and cannot be read."""
    typed = resource.type not in _HOLDERS
    for path, value in leaves(new):
        if not is_opaque(value) or value == value_at(old, path) or not _BEARS_ON_PLACEMENT.fullmatch(_dotted(path)):
            continue
        if typed and value is UNKNOWN and path[-1] in _COMPUTED and path != ("metadata", "name"):
            left_out = resource.references(block_path(path)) == set()
            if left_out if path[-1] == "replicas" else not resource.waits_for_others(block_path(path)):
                continue
        at = _HOLDERS.get(resource.type, ()) + (block_path(path) if typed else path)
        yield unreadable(resource, at, value)


def _documents(resource: Resource, data: Json | None, warn: Callable[[str], None] | None) -> list[Document]:
    """Without `warn` it is an old object, and need not be valid."""
    if data is None:
        return []
    holder = None if resource.type == RELEASE else _HOLDERS.get(resource.type, ())
    source = replace(resource.source, object_at=holder, blocks=resource.type not in _HOLDERS)
    if warn is None and isinstance(data.get("kind"), str) and isinstance(data.get("apiVersion"), str):
        return [Document.of(data, source)]
    quiet = source.blocks or _holds_secrets(resource)
    return list(Loader(None, not source.blocks, ignore if quiet or not warn else warn).from_entry(Entry(data, source)))


def _holds_secrets(resource: Resource) -> bool:
    return any(isinstance(value, Sensitive) for _, value in leaves([resource.before, resource.after]))


def _invalid(resource: Resource, error: InputError) -> Gap:
    if _holds_secrets(resource):
        cause = "the cause is withheld, as it could quote a sensitive value"
        return Gap(resource, (), f"its object is not valid without its sensitive values, or at all; {cause}", _BY_HAND)
    if resource.type in _HOLDERS and resource.action != "no-op":
        raise resource.error(error.cause)
    return Gap(resource, (), f"its object cannot be read: {error.cause}", _BY_HAND)


def rebased(live: Any, before: Any, after: Any) -> Any:
    """The live object with only what the plan changes. The server's defaults and the real secrets stay."""
    if before == after:
        return live
    if all(isinstance(each, dict) for each in (live, after)):
        old = before if isinstance(before, dict) else {}
        items = ((key, rebased(live.get(key), old.get(key), after.get(key))) for key in live | after)
        return {key: item for key, item in items if item is not None}
    if all(isinstance(each, list) for each in (live, before, after)):
        now, was = ({_key(item, index): item for index, item in enumerate(each)} for each in (live, before))
        if now.keys() == was.keys() and len(now) == len(live):
            keyed = ((_key(item, index), item) for index, item in enumerate(after))
            return [rebased(now[key], was[key], item) if key in now else item for key, item in keyed]
    return after


def _key(item: Any, index: int) -> str | int:
    name = value_at(item, ("name",))
    return name if isinstance(name, str) else index
