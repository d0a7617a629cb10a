"""A kubeadm configuration: which of its fields roll a control plane, and what it tells of the node."""

import re
from collections.abc import Iterator
from typing import Any

from bayplan.kube.digests import digest_in
from bayplan.kube.meta import Labels
from bayplan.kube.taints import Taint, parse_taint
from bayplan.kube.trees import mappings
from bayplan.platforms.fields import Field, pruned
from bayplan.platforms.machines.cluster_api.types import KubeadmConfig, NodeRegistration
from bayplan.platforms.machines.model import Setting

# The controller leaves these out of its comparison, or v1beta2 no longer has them.
_IGNORED = {"discovery", "controlPlaneEndpoint", "controlPlaneComponentHealthCheckSeconds", "dns", "networking"}
_IGNORED |= {"timeoutForControlPlane", "apiVersion", "kind", "clusterName", "kubernetesVersion"}
_DEFAULTS = {"format": "cloud-config", "imagePullPolicy": "IfNotPresent"}
_ARGUMENTS = ("extraArgs", "kubeletExtraArgs")
# All that its schema has at the top. Other than by the flags and files below, none bears on what a node takes.
_SCHEMA = {"clusterConfiguration", "initConfiguration", "joinConfiguration", "files", "diskSetup", "mounts", "users"}
_SCHEMA |= {"bootCommands", "preKubeadmCommands", "postKubeadmCommands", "ntp", "format", "verbosity", "ignition"}
_SCHEMA |= {"useExperimentalRetryJoin"}
_RESERVES = re.compile(r"(kube|system)-?reserved|reserved-?(system)?cpus|memory\.available|registerWithTaints", re.I)
_KUBELET_FLAGS = {"config", "pods-per-core", "cpu-manager-policy", "topology-manager-policy", "register-schedulable"}
_UNREAD_FLAGS = {
    "initConfiguration.nodeRegistration.kubeletExtraArgs": _KUBELET_FLAGS,
    "joinConfiguration.nodeRegistration.kubeletExtraArgs": _KUBELET_FLAGS,
    "clusterConfiguration.scheduler.extraArgs": {"config", "feature-gates"},
    "clusterConfiguration.apiServer.extraArgs": {"enable-admission-plugins", "disable-admission-plugins"}
    | {"admission-control-config-file", "feature-gates"},
}


def settings(field: Field) -> Iterator[tuple[str, Setting]]:
    """One for each leaf, the same for both API versions. Empty equals absent, except for taints."""
    if not isinstance(field.written, dict):
        return
    for key, value in field.written.items():
        child = field.at(key)
        name = ".".join(map(str, child.path))
        if key in _IGNORED or (key in _DEFAULTS and value == _DEFAULTS[key]):
            continue
        if key in _ARGUMENTS:
            yield name, Setting(_arguments(value) or None, child)
        elif isinstance(value, dict):
            yield from settings(child)
        elif key != "taints":
            yield name, Setting(pruned(value), child)


def taint_settings(field: Field) -> Iterator[tuple[str, Setting]]:
    for phase in ("joinConfiguration", "initConfiguration"):
        taints = field.at(phase, "nodeRegistration", "taints")
        why = ""
        if taints.written is None:
            why = f"{taints} is now absent, which means the default NoSchedule taint"
        elif taints.written == []:
            why = f"{taints} is now [], which unlike absent means no taint"
        yield f"{phase} taints", Setting([] if taints.written == [] else taints.value, taints, why)


def taints(registration: NodeRegistration, default: tuple[Taint, ...], at: Field | None) -> tuple[Taint, ...]:
    written = registration.argument("register-with-taints")
    flagged = [] if digest_in(written) else written.replace(",", " ").split()  # an older snapshot hid it
    try:
        return (*(default if registration.taints is None else registration.taints), *map(parse_taint, flagged))
    except ValueError as error:
        assert at is not None
        raise at.document.error(f"register-with-taints: {error}", at.path) from None


def unread(config: Field) -> Iterator[Field]:
    """What it sets that may bear on placement, and that is left out."""
    if isinstance(config.value, dict):
        yield from (config.at(key) for key in config.value if key not in _SCHEMA)
    for path, flags in _UNREAD_FLAGS.items():
        field = config.under(path)
        for name, value in _arguments(field.written):
            hidden = name == "register-with-taints" and digest_in(value)
            if hidden or name in flags or _RESERVES.search(f"{name}={value}"):
                yield _argument_field(field, name)
    for index, file in enumerate(mappings(config.at("files").written)):
        if "kubelet" in str(file.get("path")) and ("contentFrom" in file or _RESERVES.search(str(file))):
            yield config.at("files", index)


def _argument_field(arguments: Field, name: str) -> Field:
    if isinstance(arguments.written, dict):
        return arguments.at(name)
    return arguments.at([str(each.get("name")) for each in mappings(arguments.written)].index(name), "value")


def node_labels(config: KubeadmConfig) -> Labels:
    pairs = config.join_configuration.node_registration.argument("node-labels").split(",")
    return {key.strip(): value.strip() for key, _, value in (pair.partition("=") for pair in pairs) if key.strip()}


def max_pods(config: KubeadmConfig) -> int:
    """From the kubelet's flag, or a patch to its configuration; 0 if neither sets it."""
    flag = config.join_configuration.node_registration.argument("max-pods")
    patches = (file.content for file in config.files if "kubeletconfiguration" in file.path)
    found = re.search(r'(?m)^\W*maxPods"?: *(\d{1,6})\b', "\n".join([f"maxPods: {flag}", *patches]), re.ASCII)
    return int(found[1]) if found else 0


def _arguments(value: Any) -> list[tuple[str, str]]:
    if isinstance(value, dict):
        return sorted((name, str(item)) for name, item in value.items())
    items = value if isinstance(value, list) else []
    return sorted((str(item.get("name")), str(item.get("value", ""))) for item in items if isinstance(item, dict))
