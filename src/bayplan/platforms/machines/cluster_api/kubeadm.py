"""A kubeadm configuration: which of its fields roll a control plane, and what it tells of the node."""

import re
from collections.abc import Iterator
from typing import Any

from bayplan.kube.meta import Labels
from bayplan.platforms.fields import Field, pruned
from bayplan.platforms.machines.cluster_api.types import KubeadmConfig
from bayplan.platforms.machines.model import Setting

# The controller leaves these out of its comparison, or v1beta2 no longer has them.
_IGNORED = {"discovery", "controlPlaneEndpoint", "controlPlaneComponentHealthCheckSeconds", "dns", "networking"}
_IGNORED |= {"timeoutForControlPlane", "apiVersion", "kind", "clusterName", "kubernetesVersion"}
_DEFAULTS = {"format": "cloud-config", "imagePullPolicy": "IfNotPresent"}
_ARGUMENTS = ("extraArgs", "kubeletExtraArgs")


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
