"""The Pod Security Standards of Kubernetes 1.34. Each violation goes by the name that the API server gives it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from bayplan.kube.meta import FieldPath, Json, value_at
from bayplan.kube.trees import mappings

ENFORCE = "pod-security.kubernetes.io/enforce"
APPARMOR, SECCOMP = "container.apparmor.security.beta.kubernetes.io/", "seccomp.security.alpha.kubernetes.io/"
# What a container needs for the restricted level.
RESTRICTED_CONTEXT: Json = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "runAsNonRoot": True,
    "seccompProfile": {"type": "RuntimeDefault"},
}

_LATEST = 34
_CONFINED = ("RuntimeDefault", "Localhost")
_CAPABILITIES = {"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"}
_CAPABILITIES |= {"SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"}
_VOLUMES = {"configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim"}
_VOLUMES |= {"projected", "secret"}
# These two give the minor version from which each is allowed.
_SELINUX_TYPES = {"": 0, "container_t": 0, "container_init_t": 0, "container_kvm_t": 0, "container_engine_t": 31}
_SYSCTLS = {
    "kernel.shm_rmid_forced": 0,
    "net.ipv4.ip_local_port_range": 0,
    "net.ipv4.tcp_syncookies": 0,
    "net.ipv4.ping_group_range": 0,
    "net.ipv4.ip_unprivileged_port_start": 0,
    "net.ipv4.ip_local_reserved_ports": 27,
    "net.ipv4.tcp_keepalive_time": 29,
    "net.ipv4.tcp_fin_timeout": 29,
    "net.ipv4.tcp_keepalive_intvl": 29,
    "net.ipv4.tcp_keepalive_probes": 29,
    "net.ipv4.tcp_rmem": 32,
    "net.ipv4.tcp_wmem": 32,
}
_HANDLERS = (
    ("livenessProbe",),
    ("readinessProbe",),
    ("startupProbe",),
    ("lifecycle", "postStart"),
    ("lifecycle", "preStop"),
)


class Violation(NamedTuple):
    check: str
    subject: str  # "container main"
    field: FieldPath  # in the pod's spec


class _Part(NamedTuple):
    """The pod's spec, or one of its containers."""

    subject: str
    path: FieldPath
    data: Json

    def get(self, *field: str) -> Any:
        return value_at(self.data, ("securityContext", *field))

    def violates(self, check: str, *field: str) -> Violation:
        return Violation(check, self.subject, (*self.path, *field))


def violations(pod: Json, level: str, version: str = "latest") -> list[Violation]:
    if level not in ("baseline", "restricted"):
        return []
    pinned = re.fullmatch(r"v1\.(\d{1,4})", version)
    minor = int(pinned[1]) if pinned else _LATEST
    spec = _Part("the pod", (), pod.get("spec") or {})
    containers = [
        _Part(f"container {container.get('name')}", (key, index), container)
        for key in ("initContainers", "containers")
        for index, container in enumerate(mappings(spec.data.get(key)))
    ]
    found = [*_of_pod(spec, minor), *_of_annotations(value_at(pod, ("metadata", "annotations")) or {}, minor)]
    found += [each for part in (spec, *containers) for each in _of_context(part, minor)]
    found += [each for container in containers for each in _of_container(container, minor)]
    if level == "baseline":
        return found
    windows = minor >= 25 and value_at(spec.data, ("os", "name")) == "windows"
    found += _of_users_and_volumes(spec, containers, minor)
    if not windows:
        found += [each for container in containers for each in _of_linux_container(spec, container, minor)]
    return found


def _of_pod(spec: _Part, minor: int) -> Iterator[Violation]:
    for field in ("hostNetwork", "hostPID", "hostIPC"):
        if spec.data.get(field):
            yield Violation("host namespaces", field, (field,))
    for index, volume in enumerate(mappings(spec.data.get("volumes"))):
        if "hostPath" in volume:
            yield Violation("hostPath volumes", f"volume {volume.get('name')}", ("volumes", index))
    for sysctl in mappings(spec.get("sysctls")):
        name = str(sysctl.get("name"))
        if name not in _SYSCTLS or _SYSCTLS[name] > minor:
            yield Violation("forbidden sysctls", name, ("securityContext", "sysctls"))


def _of_annotations(annotations: Json, minor: int) -> Iterator[Violation]:
    for key, value in annotations.items():
        confined = value in ("", "runtime/default", "docker/default") or value.startswith("localhost/")
        if key.startswith(APPARMOR) and not confined:
            yield Violation("forbidden AppArmor profile", f"annotation {key}", ())
        if minor < 19 and key.removeprefix("container.").startswith(SECCOMP) and not confined:
            yield Violation("seccompProfile", f"annotation {key}", ())


def _of_context(part: _Part, minor: int) -> Iterator[Violation]:
    selinux = part.get("seLinuxOptions") or {}
    known_type = _SELINUX_TYPES.get(selinux.get("type", ""), minor + 1) <= minor
    broken = {
        "hostProcess": part.get("windowsOptions", "hostProcess"),
        "forbidden AppArmor profile": part.get("appArmorProfile", "type") not in (None, *_CONFINED),
        "seccompProfile": minor >= 19 and part.get("seccompProfile", "type") not in (None, *_CONFINED),
        "seLinuxOptions": selinux.get("user") or selinux.get("role") or not known_type,
    }
    return (part.violates(check, "securityContext") for check in broken if broken[check])


def _of_container(container: _Part, minor: int) -> Iterator[Violation]:
    if container.get("privileged"):
        yield container.violates("privileged", "securityContext", "privileged")
    if not _CAPABILITIES.issuperset(container.get("capabilities", "add") or ()):
        yield container.violates("non-default capabilities", "securityContext", "capabilities")
    if container.get("procMount") not in (None, "Default"):
        yield container.violates("procMount", "securityContext", "procMount")
    if any(port.get("hostPort") for port in mappings(container.data.get("ports"))):
        yield container.violates("hostPort", "ports")
    for handler in _HANDLERS:
        if minor >= 34 and any(value_at(container.data, (*handler, way, "host")) for way in ("httpGet", "tcpSocket")):
            yield container.violates("probe or lifecycle host", *handler)


def _of_users_and_volumes(spec: _Part, containers: list[_Part], minor: int) -> Iterator[Violation]:
    for index, volume in enumerate(mappings(spec.data.get("volumes"))):
        if volume.keys() - {"name", "hostPath", *_VOLUMES}:
            yield Violation("restricted volume types", f"volume {volume.get('name')}", ("volumes", index))
    for part in (spec, *containers):
        non_root = part.get("runAsNonRoot")
        if non_root is False or (part is not spec and not non_root and not spec.get("runAsNonRoot")):
            yield part.violates("runAsNonRoot != true", "securityContext")
        if minor >= 23 and part.get("runAsUser") == 0:
            yield part.violates("runAsUser=0", "securityContext", "runAsUser")


def _of_linux_container(spec: _Part, container: _Part, minor: int) -> Iterator[Violation]:
    added, dropped = (container.get("capabilities", side) or () for side in ("add", "drop"))
    broken = {
        "allowPrivilegeEscalation != false": minor >= 8 and container.get("allowPrivilegeEscalation") is not False,
        "unrestricted capabilities": minor >= 22 and ("ALL" not in dropped or set(added) - {"NET_BIND_SERVICE"}),
        "seccompProfile": minor >= 19 and not (container.get("seccompProfile") or spec.get("seccompProfile")),
    }
    return (container.violates(check, "securityContext") for check in broken if broken[check])


def describe(found: list[Violation]) -> str:
    """`privileged, hostPort (container main); hostPath volumes (volume logs)`."""
    by_subject: dict[str, dict[str, None]] = {}
    for violation in found:
        by_subject.setdefault(violation.subject, {})[violation.check] = None
    return "; ".join(f"{', '.join(checks)} ({subject})" for subject, checks in by_subject.items())
