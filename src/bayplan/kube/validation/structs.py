"""What the API server asks of fields taken together, by type. The fields' own types have been checked."""

import re
from collections.abc import Callable, Iterator

from bayplan.kube.meta import FieldPath, Json
from bayplan.kube.pod import DELETION_COST
from bayplan.kube.quantity import parse_quantity
from bayplan.kube.spelling import closest, quoted
from bayplan.kube.validation.basics import Invalid, check_name, check_range
from bayplan.kube.validation.schema import fields_of
from bayplan.kube.validation.workloads import check_job_restart_policy

Rule = Callable[[Json, FieldPath], None]

_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")


def _fields(type_: str, but: str = "") -> list[str]:
    return [name for name in fields_of(type_) if name not in but.split()]


def _items(struct: Json, at: FieldPath, *keys: str) -> Iterator[tuple[Json, FieldPath]]:
    for key in keys:
        for index, item in enumerate(struct.get(key) or ()):
            yield item or {}, (*at, key, index)


def _needs(*keys: str) -> Rule:
    def check(struct: Json, at: FieldPath) -> None:
        for key in keys:
            if not struct.get(key):
                if slip := closest(key, (other for other in struct if other not in keys)):
                    raise Invalid((*at, slip), f"unknown field; did you mean {key}?")
                raise Invalid((*at, key), "is required")

    return check


def _one_of(keys: list[str], *, optional: bool = False) -> Rule:
    choices = frozenset(keys)

    def check(struct: Json, at: FieldPath) -> None:
        given = [key for key, value in struct.items() if key in choices and value is not None and value != ""]
        if len(given) > 1:
            raise Invalid((*at, given[1]), f"cannot be set together with {given[0]}")
        if not given and not optional:
            raise Invalid(at, f"needs one of {', '.join(keys)}" if len(keys) < 6 else "needs a source, such as csi")

    return check


def _unique(list_key: str, key: str) -> Rule:
    def check(struct: Json, at: FieldPath) -> None:
        seen = set()
        for index, item in enumerate(struct.get(list_key) or ()):
            if value := (item or {}).get(key):
                if value in seen:
                    raise Invalid((*at, list_key, index, key), f"{quoted(value)} is used twice")
                seen.add(value)

    return check


def _named(longest: int = 253, *, dots: bool = True) -> Rule:
    def check(obj: Json, at: FieldPath) -> None:
        metadata = obj.get("metadata") or {}
        name = metadata.get("name") or ""
        if name or not metadata.get("generateName"):
            check_name(name, ("metadata", "name"), dots=dots)
        if len(name) > longest:
            raise Invalid(("metadata", "name"), f"must be at most {longest} characters long in a {obj['kind']}")

    return check


def _pod_spec(spec: Json, at: FieldPath) -> None:
    claims = {claim.get("name") for claim, _ in _items(spec, at, "resourceClaims")}
    for container, here in _items(spec, at, "containers", "initContainers"):
        if here[-2] == "initContainers" and container.get("restartPolicy") != "Always":
            for key in ("lifecycle", *_PROBES):
                if container.get(key) is not None:
                    raise Invalid((*here, key), "is only allowed in an init container with restartPolicy: Always")
        for claim, there in _items(container.get("resources") or {}, (*here, "resources"), "claims"):
            if claim["name"] not in claims:
                raise Invalid((*there, "name"), f"resourceClaims has no claim named {quoted(claim['name'])}")
    if spec.get("dnsPolicy") == "None" and not (spec.get("dnsConfig") or {}).get("nameservers"):
        raise Invalid((*at, "dnsPolicy"), "None needs dnsConfig with nameservers")
    if spec.get("hostPID") and spec.get("shareProcessNamespace"):
        raise Invalid((*at, "shareProcessNamespace"), "cannot be set together with hostPID")


def _mounts(spec: Json, at: FieldPath, *claims: str) -> None:
    volumes = [*claims, *(volume["name"] for volume, _ in _items(spec, at, "volumes"))]
    for container, here in _items(spec, at, "containers", "initContainers"):
        for mount, there in _items(container, here, "volumeMounts", "volumeDevices"):
            if mount["name"] not in volumes:
                hint = f"; did you mean {match}?" if (match := closest(mount["name"], volumes)) else ""
                raise Invalid((*there, "name"), f"volumes has no volume named {quoted(mount['name'])}{hint}")


def _container(container: Json, at: FieldPath) -> None:
    for key in _PROBES:
        probe = container.get(key) or {}
        if key != "readinessProbe" and (probe.get("successThreshold") or 1) != 1:
            raise Invalid((*at, key, "successThreshold"), "must be 1")
        if key == "readinessProbe" and probe.get("terminationGracePeriodSeconds") is not None:
            raise Invalid((*at, key, "terminationGracePeriodSeconds"), "is not allowed in a readiness probe")


def _security_context(context: Json, at: FieldPath) -> None:
    if context.get("privileged") and context.get("allowPrivilegeEscalation") is False:
        raise Invalid((*at, "allowPrivilegeEscalation"), "cannot be false when privileged is true")


def _profile(profile: Json, at: FieldPath) -> None:
    if (profile["type"] == "Localhost") != (profile.get("localhostProfile") is not None):
        raise Invalid((*at, "localhostProfile"), "must be set if the type is Localhost, and only then")


def _pod_metadata(obj: Json, at: FieldPath) -> None:
    cost = ((obj.get("metadata") or {}).get("annotations") or {}).get(DELETION_COST)
    if cost is not None and not (
        re.fullmatch(r"0|-[0-9]{1,10}|[1-9][0-9]{0,9}", cost) and -(2**31) <= int(cost) < 2**31
    ):
        raise Invalid((*at, "metadata", "annotations", DELETION_COST), "must be a whole number that fits in 32 bits")


def _pod(pod: Json, at: FieldPath) -> None:
    spec = pod.get("spec") or {}
    _mounts(spec, ("spec",))
    if spec.get("nodeName") and spec.get("schedulingGates"):
        raise Invalid(("spec", "nodeName"), "cannot be set together with schedulingGates")


def _template(spec: Json, at: FieldPath) -> tuple[Json, FieldPath]:
    return (spec.get("template") or {}).get("spec") or {}, (*at, "template", "spec")


def _template_mounts(spec: Json, at: FieldPath) -> None:
    claims = ((claim.get("metadata") or {}).get("name") or "" for claim, _ in _items(spec, at, "volumeClaimTemplates"))
    _mounts(*_template(spec, at), *claims)


def _runs_for_ever(spec: Json, at: FieldPath) -> None:
    pod, here = _template(spec, at)
    if pod.get("activeDeadlineSeconds") is not None:
        raise Invalid((*here, "activeDeadlineSeconds"), "is only allowed in a Job or a Pod")


def _deployment(spec: Json, at: FieldPath) -> None:
    deadline = spec.get("progressDeadlineSeconds")
    if (600 if deadline is None else deadline) <= (spec.get("minReadySeconds") or 0):
        raise Invalid((*at, "progressDeadlineSeconds"), "must be above minReadySeconds; its default is 600")


def _job_name(job: Json, at: FieldPath) -> None:
    """It becomes a label's value, unless the selector is the user's."""
    _named(253 if (job.get("spec") or {}).get("manualSelector") else 63)(job, at)


def _job(spec: Json, at: FieldPath) -> None:
    pod, here = _template(spec, at)
    if spec.get("podFailurePolicy") is not None and pod.get("restartPolicy") != "Never":
        raise Invalid((*here, "restartPolicy"), "must be Never when podFailurePolicy is set")
    if spec.get("completionMode") == "Indexed":
        check_range(spec.get("parallelism"), (*at, "parallelism"), 0, 100_000)
        if spec.get("completions") is None and spec.get("parallelism") is not None:
            raise Invalid((*at, "completions"), "is required when completionMode is Indexed")


def _storage(amounts: Json | None, at: FieldPath) -> None:
    if parse_quantity((amounts or {}).get("storage") or 0) <= 0:
        raise Invalid((*at, "storage"), "is required, and must be above 0")


def _access_modes(spec: Json, at: FieldPath) -> None:
    if "ReadWriteOncePod" in spec["accessModes"] and len(set(spec["accessModes"])) > 1:
        raise Invalid((*at, "accessModes"), "ReadWriteOncePod cannot be used with other modes")


def _claim(spec: Json, at: FieldPath) -> None:
    _storage((spec.get("resources") or {}).get("requests"), (*at, "resources", "requests"))


def _volume(spec: Json, at: FieldPath) -> None:
    _storage(spec.get("capacity"), (*at, "capacity"))
    if spec.get("local") is not None:
        _needs("nodeAffinity")(spec, at)


def _service(spec: Json, at: FieldPath) -> None:
    if spec.get("type") == "ExternalName":
        check_name((spec.get("externalName") or "").removesuffix("."), (*at, "externalName"))
    elif "None" not in (spec.get("clusterIP"), *(spec.get("clusterIPs") or ())):
        _needs("ports")(spec, at)
    taken = set()
    for port, here in _items(spec, at, "ports"):
        if len(spec["ports"]) > 1:
            _needs("name")(port, here)
        if port.get("nodePort") and spec.get("type") in (None, "", "ClusterIP"):
            raise Invalid((*here, "nodePort"), "needs the type NodePort or LoadBalancer")
        if (key := (port["port"], port.get("protocol") or "TCP")) in taken:
            raise Invalid((*here, "port"), f"port {port['port']} is used twice")
        taken.add(key)


def _metric(metric: Json, at: FieldPath) -> None:
    _needs(metric["type"][0].lower() + metric["type"][1:])(metric, at)


def _metric_target(target: Json, at: FieldPath) -> None:
    if all(target.get(key) is None for key in ("value", "averageValue", "averageUtilization")):
        raise Invalid(at, "needs value, averageValue or averageUtilization")


def _policy_rule(rule: Json, at: FieldPath) -> None:
    if not rule.get("nonResourceURLs"):
        _needs("apiGroups", "resources")(rule, at)


def _backend_port(backend: Json, at: FieldPath) -> None:
    port = backend.get("port") or {}
    if bool(port.get("name")) == bool(port.get("number")):
        raise Invalid((*at, "port"), "needs either name or number")


_VOLUME_SETTINGS = (
    "accessModes capacity claimRef mountOptions nodeAffinity persistentVolumeReclaimPolicy storageClassName "
    "volumeAttributesClassName volumeMode"
)

RULES: dict[str, list[Rule]] = {
    # Pods
    "Pod": [_pod_metadata, _pod],
    "PodTemplateSpec": [_pod_metadata],
    "PodSpec": [
        _pod_spec,
        _unique("volumes", "name"),
        _unique("schedulingGates", "name"),
        _unique("resourceClaims", "name"),
    ],
    "PodResourceClaim": [_one_of(_fields("PodResourceClaim", but="name"))],
    "SeccompProfile": [_profile],
    "AppArmorProfile": [_profile],
    # Containers
    "PodSecurityContext": [_unique("sysctls", "name")],
    "Container": [_container, _unique("ports", "name"), _unique("volumeMounts", "mountPath")],
    "SecurityContext": [_security_context],
    "EnvVar": [_one_of(["value", "valueFrom"], optional=True)],
    "EnvVarSource": [_one_of(_fields("EnvVarSource"))],
    "EnvFromSource": [_one_of(["configMapRef", "secretRef"])],
    "Probe": [_one_of(["exec", "grpc", "httpGet", "tcpSocket"])],
    "LifecycleHandler": [_one_of(_fields("LifecycleHandler"))],
    # Volumes
    "Volume": [_one_of(_fields("Volume", but="name"), optional=True)],
    "VolumeMount": [_one_of(["subPath", "subPathExpr"], optional=True)],
    "DownwardAPIVolumeFile": [_one_of(["fieldRef", "resourceFieldRef"])],
    "PersistentVolumeClaimSpec": [_access_modes, _claim],
    "PersistentVolumeSpec": [_access_modes, _volume, _one_of(_fields("PersistentVolumeSpec", but=_VOLUME_SETTINGS))],
    "CSINodeSpec": [_unique("drivers", "name")],
    # Workloads
    "DeploymentSpec": [_template_mounts, _runs_for_ever, _deployment],
    "DaemonSetSpec": [_template_mounts, _runs_for_ever],
    "ReplicaSetSpec": [_template_mounts, _runs_for_ever],
    "StatefulSet": [_named(dots=False)],
    "StatefulSetSpec": [_template_mounts, _runs_for_ever],
    "Job": [_job_name],
    "JobSpec": [_template_mounts, _job],
    "JobTemplateSpec": [lambda job, at: check_job_restart_policy(*_template(job["spec"], (*at, "spec")))],
    "CronJob": [_named(52)],
    "PodFailurePolicyRule": [_one_of(["onExitCodes", "onPodConditions"])],
    "LimitRangeSpec": [_unique("limits", "type")],
    "MetricSpec": [_metric],
    "MetricTarget": [_metric_target],
    # Others
    "ServiceSpec": [_service, _unique("ports", "name")],
    "IngressBackend": [_one_of(["resource", "service"])],
    "IngressServiceBackend": [_backend_port],
    "IngressSpec": [lambda spec, at: None if spec.get("defaultBackend") else _needs("rules")(spec, at)],
    "PolicyRule": [_policy_rule],
}
RULES |= {kind: [_named()] for kind in ("ConfigMap", "Ingress", "NetworkPolicy", "Secret", "ServiceAccount")}
