"""What a node of an instance type offers to pods, and the labels that it carries, as the EKS images set them."""

import re
from collections.abc import Mapping

from bayplan.kube.meta import Labels
from bayplan.kube.node import INSTANCE_TYPE, LEGACY_INSTANCE_TYPE, LEGACY_REGION, LEGACY_ZONE, REGION, ZONE
from bayplan.kube.quantity import Quantity, ResourceList
from bayplan.platforms.aws.addresses import max_pods
from bayplan.platforms.aws.cni import CniSettings
from bayplan.platforms.aws.instances import InstanceType
from bayplan.platforms.aws.labels import ARCH

_MIB = 2**20 * 1000  # quantities are in thousandths
_GIB = 1024 * _MIB
_EVICTION_MEMORY = 100 * _MIB
_GPU_RESOURCES = {"nvidia": "nvidia.com/gpu", "amd": "amd.com/gpu"}
_REGION_OF_ZONE = re.compile(r"[a-z]+(?:-[a-z]+)+-\d+")


def default_max_pods(instance: InstanceType) -> int:
    """What a self-managed node starts with: uncapped, and blind to the CNI's mode."""
    return max_pods(instance, CniSettings(), capped=False)


def memory_capacity(instance: InstanceType) -> int:
    """An estimate, in thousandths of a byte: the hypervisor and the kernel keep about 7.5%."""
    mib = instance.memory_mib - (64 if instance.architecture == "arm64" else 0)
    return (mib + -mib * 75 // 1000) * _MIB


def kube_reserved(instance: InstanceType, pods: int) -> dict[str, int]:
    cores = instance.vcpus
    cpu = 60 + 10 * (cores > 1) + 5 * min(max(cores - 2, 0), 2) + 5 * max(cores - 4, 0) // 2
    return {"cpu": cpu, "memory": (11 * pods + 255) * _MIB, "ephemeral-storage": _GIB}


def allocatable(
    instance: InstanceType,
    pods: int,
    *,
    volume_gib: int | None,
    reserved: Mapping[str, int],
    eviction_memory: int = _EVICTION_MEMORY,
) -> ResourceList:
    amounts = {"cpu": instance.vcpus * 1000, "memory": memory_capacity(instance) - eviction_memory}
    if volume_gib is not None:
        amounts["ephemeral-storage"] = volume_gib * _GIB * 9 // 10
    amounts = {name: max(amount - reserved.get(name, 0), 0) for name, amount in amounts.items()}
    amounts["pods"] = 1000 * pods
    if instance.gpus and instance.gpu_maker in _GPU_RESOURCES:
        amounts[_GPU_RESOURCES[instance.gpu_maker]] = 1000 * instance.gpus
    if instance.neuron_devices:
        amounts["aws.amazon.com/neuron"] = 1000 * instance.neuron_devices
    return {name: Quantity(amount) for name, amount in amounts.items()}


def labels(instance: InstanceType, zone: str | None = None, os: str = "linux") -> Labels:
    found = {
        INSTANCE_TYPE: instance.name,
        LEGACY_INSTANCE_TYPE: instance.name,
        ARCH: instance.architecture,
        "beta.kubernetes.io/arch": instance.architecture,
        "kubernetes.io/os": os,
        "beta.kubernetes.io/os": os,
    }
    if zone:
        found[ZONE] = zone
    if zone and (region := region_of(zone)):
        found |= {REGION: region, LEGACY_REGION: region, LEGACY_ZONE: zone}
    return found


def region_of(zone: str) -> str:
    """Empty for a name that is not of AWS's form."""
    match = _REGION_OF_ZONE.match(zone)
    return match[0] if match else ""
