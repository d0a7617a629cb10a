"""The kubernetes provider's typed resources, such as kubernetes_deployment_v1, as the objects that they make.

They spell the API's fields in snake case, with each object as a list of one block and repeated blocks in the singular.
The API's own table of fields tells which is which.
"""

import re
from typing import Any

from bayplan.kube.kinds import KINDS
from bayplan.kube.meta import Json, value_at, with_value
from bayplan.kube.validation.schema import API_VERSIONS, fields_of
from bayplan.platforms.iac.values import is_opaque

# No other kind bears on placement.
_READ = {*KINDS, "ConfigMap", "CronJob", "ReplicationController", "Secret", "ServiceAccount"}
_KINDS = {kind.lower(): kind for kind in API_VERSIONS if kind in _READ}
_RENAMED = {"storage_provisioner": "provisioner"}
_SERVER_SETS = {"uid", "generation", "resource_version", "self_link", "status"}
# The provider writes any other field that is not set as 0 or false.
_ZERO_COUNTS = {"value", "parallelism", "backoffLimit", "terminationGracePeriodSeconds", "revisionHistoryLimit"}
_FALSE_COUNTS = {"automountServiceAccountToken", "enableServiceLinks", "attachRequired", "allowPrivilegeEscalation"}


def kind_of(type_: str) -> str | None:
    name = re.fullmatch(r"kubernetes_(\w+?)(?:_v\d\w*)?", type_)
    return _KINDS.get(name[1].replace("_", "")) if name else None


def manifest(kind: str, attributes: Json) -> Json:
    """Unknown and sensitive values stay where they are."""
    if source := value_at(attributes, ("spec", 0, "persistent_volume_source", 0)):
        attributes = with_value(attributes, ("spec", 0), attributes["spec"][0] | source)
    data: Json = {"apiVersion": API_VERSIONS[kind], "kind": kind} | _block(attributes, kind)
    for strategy in ("strategy", "updateStrategy"):  # the provider keeps the block whatever the type
        if value_at(data, ("spec", strategy, "type")) in ("Recreate", "OnDelete"):
            data["spec"][strategy].pop("rollingUpdate", None)
    return data


def _block(attributes: Json, type_: str) -> Json:
    fields = fields_of(type_)
    names = {name.lower(): name for name in fields}
    found = {}
    for key, value in attributes.items():
        plain = _RENAMED.get(key, key).replace("_", "")
        name = names.get(plain) or names.get(f"{plain}s")
        if key == "strategy" and type_ == "DaemonSetSpec":
            name = "updateStrategy"
        if name is None or key in _SERVER_SETS or value in (None, "", [], {}):
            continue
        if value == 0 and not fields[name].required and name not in (_FALSE_COUNTS if value is False else _ZERO_COUNTS):
            continue
        found[name] = _value(value, fields[name].type)
    return found


def _value(value: Any, type_: str) -> Any:
    if is_opaque(value):
        return value
    if type_.startswith("[") and isinstance(value, list):
        return [_value(item, type_[1:-1]) for item in value]
    if fields_of(type_) or (type_ == "any" and isinstance(value, list)):
        block = value_at(value, (0,)) if isinstance(value, list) else value
        return _block(block, type_) if isinstance(block, dict) else block or {}
    if type_.startswith("int") and isinstance(value, str) and re.fullmatch(r"-?\d{1,18}", value):
        return int(value, 8 if re.fullmatch(r"0[0-7]+", value) else 10)  # file modes are octal
    return value
