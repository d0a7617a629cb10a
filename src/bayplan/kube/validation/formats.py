"""What the API server asks of single values, by type and field. An empty string is not checked: it means unset."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from bayplan.kube.meta import FieldPath, Json
from bayplan.kube.spelling import quoted
from bayplan.kube.validation.basics import (
    Invalid,
    check_choice,
    check_key,
    check_labels,
    check_name,
    check_range,
)

Format = Callable[[Any, FieldPath], None]

_MAX_ANNOTATION_BYTES = 256 << 10
_POD_FIELDS = ("metadata.name", "metadata.namespace", "metadata.uid")
_ENV_FIELDS = (
    *_POD_FIELDS,
    *("spec.nodeName", "spec.host", "spec.serviceAccountName"),
    *("status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs"),
)
_FILE_FIELDS = (*_POD_FIELDS, "metadata.labels", "metadata.annotations")


def _matching(pattern: str, expected: str) -> Format:
    def check(value: str, at: FieldPath) -> None:
        if not re.fullmatch(pattern, value, re.ASCII | re.DOTALL):
            raise Invalid(at, f"{quoted(value)} is not {expected}")

    return check


def _between(low: int, high: int = 2**63) -> Format:
    def check(value: int, at: FieldPath) -> None:
        if value < low and high == 2**63:
            raise Invalid(at, f"must be at least {low}, not {value}")
        check_range(value, at, low, high)

    return check


def _one_of(words: str) -> Format:
    return lambda value, at: check_choice(value, tuple(words.split()), at)


def _each(check: Format) -> Format:
    def check_items(items: Iterable[Any], at: FieldPath) -> None:
        for index, item in enumerate(items):
            if item is not None:
                check(item, (*at, index))

    return check_items


def _keys(check: Format) -> Format:
    def check_keys(mapping: Json, at: FieldPath) -> None:
        for key in mapping:
            check(key, (*at, key))

    return check_keys


def _annotations(annotations: Json, at: FieldPath) -> None:
    for key in annotations:
        check_key(key.lower(), (*at, key))
    if sum(len(key) + len(value or "") for key, value in annotations.items()) > _MAX_ANNOTATION_BYTES:
        raise Invalid(at, "must not be larger than 256 KiB in all")


def _address(value: str, at: FieldPath) -> None:
    from ipaddress import ip_address

    try:
        ip_address(re.sub(r"\b0+(?=\d)", "", value))  # the server lets leading zeros pass
    except ValueError:
        raise Invalid(at, f"{quoted(value)} is not an IP address") from None


def _range_of_addresses(value: str, at: FieldPath) -> None:
    address, _, bits = value.partition("/")
    if not re.fullmatch(r"[0-9]{1,3}", bits) or int(bits) > (128 if ":" in address else 32):
        raise Invalid(at, f"{quoted(value)} is not a range such as 10.0.0.0/24")
    _address(address, at)


def _port(value: int | str, at: FieldPath) -> None:
    """A number, or the name of a container's port."""
    if isinstance(value, str):
        _PORT_NAME(value, at)
    else:
        check_range(value, at, 1, 65535)


def _field_path(allowed: tuple[str, ...]) -> Format:
    def check(selector: Json, at: FieldPath) -> None:
        if not re.fullmatch(r"metadata\.(labels|annotations)\['.+']", selector["fieldPath"]):
            check_choice(selector["fieldPath"], allowed, (*at, "fieldPath"))

    return check


_LABEL = partial(check_name, dots=False)
_NATURAL, _POSITIVE, _ID, _MODE = _between(0), _between(1), _between(0, 2**31 - 1), _between(0, 0o777)
_PORT_NAME = _matching(
    r"(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*",
    "a port's name: up to 15 lower-case letters, digits and '-'; write a number without quotes",
)
_DATA_KEY = _matching(r"(?!\.\.|\.$)[-.\w]{1,253}", "a valid key; use letters, digits, '-', '_' and '.'")
_ENV_NAME = _matching(r"[ -<>-~]+", "a variable's name, which is printable ASCII without '='")
_NO_PARENT = r"(?!(.*/)?\.\.(/|$))"
_PATH = _matching(rf"{_NO_PARENT}.*", "allowed, since it has '..' in it")
_RELATIVE = _matching(rf"{_NO_PARENT}[^/].*", "a relative path without '..'")
_ABSOLUTE = _matching(r"/.*", "an absolute path")
_DRIVER = _matching(r"(?i)(?=.{1,63}$)[a-z0-9]([-a-z0-9.]*[a-z0-9])?", "a driver's name, such as ebs.csi.aws.com")
_HOST = _matching(r"(\*\.)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?", "a host name in lower case")
_CRON = _matching(
    r"@(yearly|annually|monthly|weekly|daily|midnight|hourly|every .+)|\s*([-\w*?,/]+\s+){4}[-\w*?,/]+\s*",
    "a schedule of five fields, such as '0 3 * * *'",
)
_SOURCE: dict[str, Format] = {"name": lambda name, at: check_name(name.rstrip("-"), at)}

FORMATS: dict[str, dict[str, Format]] = {
    "ObjectMeta": {"labels": check_labels, "annotations": _annotations, "finalizers": _each(check_key)},
    # Pods
    "PodSpec": {
        "activeDeadlineSeconds": _between(1, 2**31 - 1),
        "hostname": _LABEL,
        "subdomain": _LABEL,
        "nodeName": check_name,
        "runtimeClassName": check_name,
        "serviceAccountName": check_name,
    },
    "PodOS": {"name": _one_of("linux windows")},
    "PodDNSConfig": {"nameservers": _each(_address)},
    "HostAlias": {"ip": _address, "hostnames": _each(check_name)},
    "PodReadinessGate": {"conditionType": check_key},
    "PodSchedulingGate": {"name": check_key},
    "PodResourceClaim": {"name": _LABEL, "resourceClaimName": check_name, "resourceClaimTemplateName": check_name},
    "PodAffinityTerm": {"matchLabelKeys": _each(check_key), "mismatchLabelKeys": _each(check_key)},
    "TopologySpreadConstraint": {"matchLabelKeys": _each(check_key)},
    "PodSecurityContext": {"runAsUser": _ID, "runAsGroup": _ID, "fsGroup": _ID, "supplementalGroups": _each(_ID)},
    "SeccompProfile": {"localhostProfile": _RELATIVE},
    "Sysctl": {"name": _matching(r"[a-z0-9]([-_a-z0-9./]*[a-z0-9])?", "a sysctl's name")},
    # Containers
    "Container": {"restartPolicy": _one_of("Always Never OnFailure")},
    "ContainerPort": {"name": _PORT_NAME},
    "ContainerResizePolicy": {
        "resourceName": _one_of("cpu memory"),
        "restartPolicy": _one_of("NotRequired RestartContainer"),
    },
    "SecurityContext": {"runAsUser": _ID, "runAsGroup": _ID},
    "EnvVar": {"name": _ENV_NAME},
    "EnvVarSource": {"fieldRef": _field_path(_ENV_FIELDS)},
    "EnvFromSource": {"prefix": _ENV_NAME},
    "ConfigMapEnvSource": _SOURCE,
    "SecretEnvSource": _SOURCE,
    "ConfigMapKeySelector": {"name": check_name, "key": _DATA_KEY},
    "SecretKeySelector": {"name": check_name, "key": _DATA_KEY},
    "ObjectFieldSelector": {"apiVersion": _one_of("v1")},
    "ResourceFieldSelector": {
        "resource": _matching(
            r"(requests|limits)\.(cpu|memory|ephemeral-storage|hugepages-.*)", "a resource such as limits.cpu"
        )
    },
    "Probe": {"terminationGracePeriodSeconds": _POSITIVE}
    | dict.fromkeys(
        ("initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"), _NATURAL
    ),
    "HTTPGetAction": {"port": _port},
    "HTTPHeader": {"name": _matching(r"[-A-Za-z0-9]+", "a header's name")},
    "TCPSocketAction": {"port": _port},
    "GRPCAction": {"port": _port},
    "SleepAction": {"seconds": _NATURAL},
    # Volumes
    "Volume": {"name": _LABEL},
    "VolumeMount": {"subPath": _RELATIVE, "subPathExpr": _RELATIVE},
    "VolumeDevice": {"devicePath": _PATH},
    "HostPathVolumeSource": {"path": _PATH},
    "LocalVolumeSource": {"path": _PATH},
    "NFSVolumeSource": {"path": _ABSOLUTE},
    "CSIVolumeSource": {"driver": _DRIVER},
    "CSIPersistentVolumeSource": {"driver": _DRIVER},
    "KeyToPath": {"path": _RELATIVE, "mode": _MODE},
    "DownwardAPIVolumeFile": {"path": _RELATIVE, "mode": _MODE, "fieldRef": _field_path(_FILE_FIELDS)},
    "ServiceAccountTokenProjection": {"path": _RELATIVE, "expirationSeconds": _between(600, 2**32)},
    "ConfigMapVolumeSource": {"defaultMode": _MODE},
    "SecretVolumeSource": {"defaultMode": _MODE},
    "DownwardAPIVolumeSource": {"defaultMode": _MODE},
    "ProjectedVolumeSource": {"defaultMode": _MODE},
    "PersistentVolumeClaimSpec": {"storageClassName": check_name},
    "PersistentVolumeSpec": {"storageClassName": check_name},
    "StorageClass": {"provisioner": lambda name, at: check_key(name.lower(), at)},
    "TopologySelectorLabelRequirement": {"key": check_key},
    "CSINodeDriver": {"name": _DRIVER, "topologyKeys": _each(check_key)},
    "VolumeNodeResources": {"count": _NATURAL},
    # Workloads
    "DeploymentSpec": {"revisionHistoryLimit": _NATURAL},
    "DaemonSetSpec": {"revisionHistoryLimit": _NATURAL},
    "StatefulSetSpec": {"serviceName": _LABEL},
    "ReplicationControllerSpec": {"replicas": _NATURAL},
    "JobSpec": dict.fromkeys(
        ("parallelism", "completions", "backoffLimit", "activeDeadlineSeconds", "ttlSecondsAfterFinished"), _NATURAL
    ),
    "CronJobSpec": {"schedule": _CRON}
    | dict.fromkeys(("startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"), _NATURAL),
    "HorizontalPodAutoscalerSpec": {"maxReplicas": _POSITIVE},
    "MetricSpec": {"type": _one_of("ContainerResource External Object Pods Resource")},
    "MetricTarget": {"type": _one_of("AverageValue Utilization Value"), "averageUtilization": _POSITIVE},
    "HPAScalingRules": {"stabilizationWindowSeconds": _between(0, 3600)},
    "HPAScalingPolicy": {"type": _one_of("Percent Pods"), "value": _POSITIVE, "periodSeconds": _between(1, 1800)},
    # Others
    "NodeSpec": {"podCIDR": _range_of_addresses, "podCIDRs": _each(_range_of_addresses)},
    "RuntimeClass": {"handler": _LABEL},
    "ConfigMap": {"data": _keys(_DATA_KEY), "binaryData": _keys(_DATA_KEY)},
    "Secret": {"data": _keys(_DATA_KEY), "stringData": _keys(_DATA_KEY)},
    "ServiceSpec": {"clusterIP": lambda value, at: None if value == "None" else _address(value, at)},
    "ServicePort": {
        "name": _LABEL,
        "port": _port,
        "nodePort": _between(0, 65535),
        "targetPort": lambda value, at: _port(value, at) if value else None,
    },
    "IngressRule": {"host": _HOST},
    "HTTPIngressPath": {"path": _ABSOLUTE},
    "IngressServiceBackend": {"name": _LABEL},
    "ServiceBackendPort": {"name": _PORT_NAME, "number": _between(0, 65535)},
    "RoleRef": {"apiGroup": _one_of("rbac.authorization.k8s.io"), "kind": _one_of("ClusterRole Role")},
    "Subject": {"kind": _one_of("Group ServiceAccount User")},
}
