"""EC2 instance types as Karpenter and EKS Auto Mode show them: their labels and their room for pods."""

import re
from contextlib import suppress
from functools import cache

from bayplan.kube.meta import Labels
from bayplan.kube.node import NodeStatus
from bayplan.kube.quantity import Quantity, parse_quantity
from bayplan.platforms.autoscalers.karpenter.api import AUTO_CLASS, EC2_CLASS, Kubelet, NodeClass
from bayplan.platforms.aws import sizing
from bayplan.platforms.aws.instances import InstanceType
from bayplan.platforms.aws.labels import BRANCH_ENI, COMPUTE_TYPE, WINDOWS_ADDRESS

DOMAINS = {EC2_CLASS: "karpenter.k8s.aws", AUTO_CLASS: "eks.amazonaws.com"}

_FAMILY = re.compile(r"([a-z]*)(?:-\d+tb)?(\d*)(.*)")
_MIB = 2**20 * 1000
_GIB = 1024 * _MIB
_AUTO_MODE_PODS = _WINDOWS_PODS = 110
_WINDOWS_BUILDS = {"windows2019": "10.0.17763", "windows2022": "10.0.20348", "windows2025": "10.0.26100"}


@cache
def instance_labels(instance: InstanceType, class_kind: str, family: str = "") -> Labels:
    labels = sizing.labels(instance, os="windows" if family.startswith("windows") else "linux")
    for fact, value in _facts(instance).items():
        if value or fact == "hypervisor":
            labels[f"{DOMAINS[class_kind]}/instance-{fact}"] = str(value)
    if family in _WINDOWS_BUILDS:
        labels["node.kubernetes.io/windows-build"] = _WINDOWS_BUILDS[family]
    if class_kind == AUTO_CLASS:
        labels[COMPUTE_TYPE] = "auto"
    return labels


def _facts(instance: InstanceType) -> dict[str, str | int]:
    family, _, size = instance.name.partition(".")
    category, generation, _ = _parts(instance)
    return {
        "category": category,
        "family": family,
        "generation": generation,
        "size": size,
        "cpu": instance.vcpus,
        "cpu-manufacturer": instance.cpu_maker,
        "cpu-sustained-clock-speed-mhz": instance.cpu_mhz,
        "memory": instance.memory_mib,
        "hypervisor": instance.hypervisor,
        "local-nvme": instance.nvme_gb,
        "network-bandwidth": instance.network_mbps,
        "ebs-bandwidth": instance.ebs_mbps,
        "encryption-in-transit-supported": str(instance.encrypts_in_transit).lower(),
        "nitro-enclaves-supported": str(instance.enclaves).lower(),
        "capability-flex": str("-flex" in family).lower(),
        "gpu-name": instance.gpu_name,
        "gpu-manufacturer": instance.gpu_maker,
        "gpu-count": instance.gpus,
        "gpu-memory": instance.gpu_memory_mib,
        "accelerator-name": instance.neuron_name,
        "accelerator-manufacturer": "aws" if instance.neuron_devices else "",
        "accelerator-count": instance.neuron_devices,
    }


def is_offered(instance: InstanceType, class_kind: str, family: str) -> bool:
    if instance.name.startswith("mac") or (family.startswith("windows") and instance.architecture != "amd64"):
        return False
    tiny = instance.vcpus == 1 or instance.name.endswith((".nano", ".micro", ".small"))
    return not (class_kind == AUTO_CLASS and tiny)


def is_exotic(instance: InstanceType) -> bool:
    """Such a type is launched only when no other will do."""
    return bool(instance.bare_metal or instance.gpu_name or instance.neuron_devices)


def size(instance: InstanceType, class_kind: str, family: str, kubelet: Kubelet, node_class: NodeClass) -> NodeStatus:
    windows, by_addresses = family.startswith("windows"), sizing.default_max_pods(instance)
    pods = _WINDOWS_PODS if windows else by_addresses
    if kubelet.max_pods is not None:
        pods = kubelet.max_pods
    if kubelet.pods_per_core and family != "bottlerocket":
        pods = min(pods, kubelet.pods_per_core * instance.vcpus)
    if class_kind == AUTO_CLASS:
        pods = min(pods, _AUTO_MODE_PODS)
    # Amazon Linux reserves memory for as many pods as have addresses, whatever maxPods says.
    follows_pods = windows or family == "bottlerocket" or class_kind == AUTO_CLASS
    reserved = sizing.kube_reserved(instance, pods if follows_pods else by_addresses) | dict(kubelet.kube_reserved)
    for name, more in kubelet.system_reserved.items():
        reserved[name] = reserved.get(name, 0) + more
    memory, disk = sizing.memory_capacity(instance), _disk(instance, class_kind, family, node_class)
    spare = _threshold(kubelet.eviction_hard.get("memory.available"), memory, 100 * _MIB)
    room = dict(sizing.allocatable(instance, pods, volume_gib=None, reserved=reserved, eviction_memory=spare))
    spare = _threshold(kubelet.eviction_hard.get("nodefs.available"), disk, disk // 10)
    room["ephemeral-storage"] = Quantity(max(disk - spare - reserved["ephemeral-storage"], 0))
    extended = {
        BRANCH_ENI: instance.branch_enis,
        "vpc.amazonaws.com/efa": instance.efas,
        "aws.amazon.com/neuroncore": instance.neuron_cores,
        WINDOWS_ADDRESS: instance.addresses_per_eni - 1 if windows else 0,
    }
    room |= {name: Quantity(number * 1000) for name, number in extended.items() if number}
    whole = {"cpu": Quantity(instance.vcpus * 1000), "memory": Quantity(memory), "ephemeral-storage": Quantity(disk)}
    return NodeStatus(capacity=room | whole, allocatable=room)


def _disk(instance: InstanceType, class_kind: str, family: str, node_class: NodeClass) -> int:
    spec = node_class.spec
    if class_kind == AUTO_CLASS:
        return spec.ephemeral_storage.size or 80 * _GIB
    if spec.instance_store_policy == "RAID0" and instance.nvme_gb:
        return instance.nvme_gb * 10**9 * 1000
    windows = family.startswith("windows")
    device = "/dev/sda1" if windows else "/dev/xvdb" if family == "bottlerocket" else "/dev/xvda"
    mappings = spec.block_device_mappings
    roots = [each for each in mappings if each.root_volume]
    usual = [each for each in mappings if each.device_name == device or family in ("", "custom")]
    sizes = [each.ebs.volume_size for each in roots or usual if each.ebs.volume_size]
    return sizes[-1] if sizes else (50 if windows else 20) * _GIB


def _threshold(written: str | None, whole: int, default: int) -> int:
    """An amount or a percentage. 100% turns the threshold off."""
    with suppress(ValueError, OverflowError):
        if written and written.endswith("%"):
            return int(whole * (float(written[:-1]) % 100) / 100)
        if written:
            return parse_quantity(written)
    return default


def plainest_first(instance: InstanceType) -> tuple[bool, bool, int, str]:
    """Of types with the same price, name the one that people know best."""
    category, _, traits = _parts(instance)
    return category not in ("c", "m", "r", "t"), instance.architecture != "amd64", len(traits), instance.name


def _parts(instance: InstanceType) -> tuple[str, str, str]:
    """`m`, `6` and `id` for m6id.large."""
    match = _FAMILY.match(instance.name.partition(".")[0])
    assert match is not None
    return match[1], match[2], match[3]
