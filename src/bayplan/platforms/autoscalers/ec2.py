"""EC2 instance types as Karpenter shows them: their labels and their room for pods."""

import re
from functools import cache

from bayplan.kube.meta import Labels
from bayplan.kube.node import Node, NodeStatus
from bayplan.kube.quantity import Quantity
from bayplan.kube.well_known import DEVICES
from bayplan.platforms.autoscalers.node_pools import Kubelet, NodeClass
from bayplan.platforms.aws import sizing
from bayplan.platforms.aws.instances import InstanceType
from bayplan.platforms.aws.labels import BRANCH_ENI

# The second is EKS Auto Mode's.
PREFIXES = ("karpenter.k8s.aws/instance-", "eks.amazonaws.com/instance-")
_DEVICE_FACTS = ("gpu-count", "gpu-manufacturer", "accelerator-count", "accelerator-manufacturer")
# An instance type that lacks one of these has no such device.
DEVICE_LABELS = frozenset(prefix + fact for prefix in PREFIXES for fact in _DEVICE_FACTS)

_FAMILY = re.compile(r"([a-z]*)(?:-\d+tb)?(\d*)(.*)")
_GIB = 2**30 * 1000
_DEFAULT_DISK_GIB = 20


@cache
def instance_labels(instance: InstanceType) -> Labels:
    family, _, size = instance.name.partition(".")
    category, generation, traits = _parts(instance)
    facts = {
        "category": category,
        "family": family,
        "generation": generation,
        "size": size,
        "cpu": str(instance.vcpus),
        "cpu-manufacturer": "aws" if instance.architecture == "arm64" else "amd" if traits[:1] == "a" else "intel",
        "memory": str(instance.memory_mib),
        "hypervisor": instance.hypervisor,
    }
    devices = ((instance.gpus, instance.gpu_maker), (instance.neuron_devices, "aws"))
    for kind, (number, maker) in zip(("gpu", "accelerator"), devices, strict=True):
        facts |= {f"{kind}-count": str(number), f"{kind}-manufacturer": maker} if number else {}
    return sizing.labels(instance) | {prefix + fact: value for prefix in PREFIXES for fact, value in facts.items()}


def size(instance: InstanceType, kubelet: Kubelet, node_class: NodeClass) -> NodeStatus:
    pods = sizing.default_max_pods(instance) if kubelet.max_pods is None else kubelet.max_pods
    reserved = sizing.kube_reserved(instance, pods) | dict(kubelet.kube_reserved)
    for name, more in kubelet.system_reserved.items():
        reserved[name] = reserved.get(name, 0) + more
    disks = (each.ebs.volume_size // _GIB for each in node_class.spec.block_device_mappings if each.ebs.volume_size)
    room = sizing.allocatable(instance, pods, volume_gib=max(disks, default=_DEFAULT_DISK_GIB), reserved=reserved)
    if instance.branch_enis:
        room = {**room, BRANCH_ENI: Quantity(instance.branch_enis * 1000)}
    whole = {"cpu": Quantity(instance.vcpus * 1000), "memory": Quantity(sizing.memory_capacity(instance))}
    return NodeStatus(capacity={**room, **whole}, allocatable=room)


def plainest_first(instance: InstanceType) -> tuple[bool, bool, bool, bool, int, str]:
    """Of types with the same size, name the one that people know best."""
    category, generation, traits = _parts(instance)
    dated = int(generation or 0) < (3 if category == "t" else 5)
    unusual = category not in ("c", "m", "r", "t")
    return instance.bare_metal, unusual, dated, instance.architecture != "amd64", len(traits), instance.name


def has_devices(node: Node) -> bool:
    return any(name in node.allocatable for name in DEVICES)


def _parts(instance: InstanceType) -> tuple[str, str, str]:
    """`m`, `6` and `id` for m6id.large."""
    match = _FAMILY.match(instance.name.partition(".")[0])
    assert match is not None
    return match[1], match[2], match[3]
