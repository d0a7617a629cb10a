"""The generated table of field types, parsed."""

import re
from functools import cache
from typing import NamedTuple

from bayplan.kube.validation.api_types import TYPES

# The kinds that the table is generated for.
_KINDS = {
    "v1": "ConfigMap LimitRange Namespace Node PersistentVolume PersistentVolumeClaim Pod ReplicationController "
    "ResourceQuota Secret Service ServiceAccount",
    "apps/v1": "DaemonSet Deployment ReplicaSet StatefulSet",
    "autoscaling/v2": "HorizontalPodAutoscaler",
    "batch/v1": "CronJob Job",
    "networking.k8s.io/v1": "Ingress NetworkPolicy",
    "node.k8s.io/v1": "RuntimeClass",
    "policy/v1": "PodDisruptionBudget",
    "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding Role RoleBinding",
    "scheduling.k8s.io/v1": "PriorityClass",
    "storage.k8s.io/v1": "CSIDriver CSINode StorageClass",
}
API_VERSIONS = {kind: api_version for api_version, kinds in _KINDS.items() for kind in kinds.split()}


class Field(NamedTuple):
    type: str
    required: bool


def is_checked(api_version: str, kind: str) -> bool:
    return API_VERSIONS.get(kind) == api_version


@cache
def fields_of(type_: str) -> dict[str, Field]:
    return parse_fields(TYPES.get(type_, ""))


def parse_fields(text: str) -> dict[str, Field]:
    return {name: Field(type_, sign == "!") for name, sign, type_ in re.findall(r"(\w+)([:!]?)(\S*)", text)}
