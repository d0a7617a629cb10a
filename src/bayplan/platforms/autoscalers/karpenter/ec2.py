"""EC2 instance types as Karpenter and EKS Auto Mode show them: their labels and their room for pods."""

import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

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


class Setup(NamedTuple):
    """All that bears on a node's room, besides its type."""

    class_kind: str
    family: str  # of its image
    reserved_enis: int
    max_pods: int | None
    pods_per_core: int
    kube_reserved: tuple[tuple[str, int], ...]
    system_reserved: tuple[tuple[str, int], ...]
    spare_memory: str | None  # the eviction thresholds, as written
    spare_disk: str | None
    disk: int
    local_disks: bool

    @property
    def windows(self) -> bool:
        return self.family.startswith("windows")


def setup_of(class_kind: str, family: str, kubelet: Kubelet, node_class: NodeClass, reserved_enis: int) -> Setup:
    return Setup(
        class_kind,
        family,
        reserved_enis,
        kubelet.max_pods,
        kubelet.pods_per_core,
        tuple(kubelet.kube_reserved.items()),
        tuple(kubelet.system_reserved.items()),
        spare_memory=kubelet.eviction_hard.get("memory.available"),
        spare_disk=kubelet.eviction_hard.get("nodefs.available"),
        disk=_root_volume(class_kind, family, node_class),
        local_disks=node_class.spec.instance_store_policy == "RAID0",
    )


@cache
def instance_labels(instance: InstanceType, class_kind: str, family: str = "") -> Labels:
    labels = sizing.labels(instance, os="windows" if family.startswith("windows") else "linux")
    for fact, value in _facts(instance).items():
        if value or fact == "hypervisor" or (fact == "gpu-count" and instance.gpu_name):  # a share of a GPU counts as 0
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


@lru_cache(maxsize=16384)
def size(instance: InstanceType, setup: Setup) -> NodeStatus:
    by_addresses = sizing.default_max_pods(instance._replace(enis=max(instance.enis - setup.reserved_enis, 0)))
    pods = _max_pods(instance, setup, by_addresses)
    # Amazon Linux reserves memory for as many pods as have addresses, whatever maxPods says.
    follows_pods = setup.windows or setup.family == "bottlerocket" or setup.class_kind == AUTO_CLASS
    reserved = sizing.kube_reserved(instance, pods if follows_pods else by_addresses) | dict(setup.kube_reserved)
    for name, more in setup.system_reserved:
        reserved[name] = reserved.get(name, 0) + more
    memory = sizing.memory_capacity(instance)
    disk = instance.nvme_gb * 10**9 * 1000 if setup.local_disks and instance.nvme_gb else setup.disk
    spare = _threshold(setup.spare_memory, memory, 100 * _MIB)
    room = dict(sizing.allocatable(instance, pods, volume_gib=None, reserved=reserved, eviction_memory=spare))
    spare = _threshold(setup.spare_disk, disk, disk // 10)
    room["ephemeral-storage"] = Quantity(max(disk - spare - reserved["ephemeral-storage"], 0))
    extended = {
        BRANCH_ENI: instance.branch_enis,
        "vpc.amazonaws.com/efa": instance.efas,
        "aws.amazon.com/neuroncore": instance.neuron_cores,
        WINDOWS_ADDRESS: instance.addresses_per_eni - 1 if setup.windows else 0,
    }
    room |= {name: Quantity(number * 1000) for name, number in extended.items() if number}
    whole = {"cpu": Quantity(instance.vcpus * 1000), "memory": Quantity(memory), "ephemeral-storage": Quantity(disk)}
    return NodeStatus(capacity=room | whole, allocatable=room)


def _max_pods(instance: InstanceType, setup: Setup, by_addresses: int) -> int:
    pods = _WINDOWS_PODS if setup.windows else by_addresses
    if setup.max_pods is not None:
        pods = setup.max_pods
    if setup.pods_per_core and setup.family != "bottlerocket":
        pods = min(pods, setup.pods_per_core * instance.vcpus)
    return min(pods, _AUTO_MODE_PODS) if setup.class_kind == AUTO_CLASS else pods


def _root_volume(class_kind: str, family: str, node_class: NodeClass) -> int:
    if class_kind == AUTO_CLASS:
        return node_class.spec.ephemeral_storage.size or 80 * _GIB
    windows = family.startswith("windows")
    device = "/dev/sda1" if windows else "/dev/xvdb" if family == "bottlerocket" else "/dev/xvda"
    mappings = node_class.spec.block_device_mappings
    roots = [each for each in mappings if each.root_volume]
    known = family not in ("", "custom") and all(each.device_name.startswith("/dev/") for each in mappings)
    usual = [each for each in mappings if each.device_name == device or not known]
    sizes = [each.ebs.volume_size for each in roots or usual if each.ebs.volume_size]
    return max(sizes, default=(50 if windows else 20) * _GIB)


def _threshold(written: str | None, whole: int, default: int) -> int:
    """An amount or a percentage. 100% turns the threshold off."""
    with suppress(ValueError, OverflowError):
        if written and written.endswith("%"):
            return int(whole * (float(written[:-1]) % 100) / 100)
        if written:
            return parse_quantity(written)
    return default


@cache
def plainest_first(instance: InstanceType) -> tuple[bool, bool, int, str]:
    """Of types with the same price, name the one that people know best."""
    category, _, traits = _parts(instance)
    return category not in ("c", "m", "r", "t"), instance.architecture != "amd64", len(traits), instance.name


def _parts(instance: InstanceType) -> tuple[str, str, str]:
    """`m`, `6` and `id` for m6id.large."""
    match = _FAMILY.match(instance.name.partition(".")[0])
    assert match is not None
    return match[1], match[2], match[3]
