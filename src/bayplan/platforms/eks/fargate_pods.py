"""What Fargate makes of one pod: its size, and whether it can run at all."""

from collections.abc import Iterator
from typing import NamedTuple

from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.storage import claim_refs
from bayplan.kube.meta import FieldPath
from bayplan.kube.node import LEGACY_REGION, LEGACY_ZONE, REGION, ZONE
from bayplan.kube.quantity import format_units
from bayplan.platforms.aws.labels import ARCH, COMPUTE_TYPE, OS

GIB = 2**30
OVERHEAD = 256 * 2**20  # for the kubelet, kube-proxy and containerd
MOST_STORAGE = 175 * GIB
NODE_LABELS = {COMPUTE_TYPE: "fargate", OS: "linux", ARCH: "amd64", f"beta.{OS}": "linux", f"beta.{ARCH}": "amd64"}
_PLACES = (ZONE, REGION, LEGACY_ZONE, LEGACY_REGION)
# The memory, in GB, that goes with each amount of CPU.
_MEMORY_BY_CPU = {
    250: (0.5, 1, 2),
    500: range(1, 5),
    1000: range(2, 9),
    2000: range(4, 17),
    4000: range(8, 31),
    8000: range(16, 61, 4),
    16000: range(32, 121, 8),
}


class Size(NamedTuple):
    cpu: int  # millicores
    memory: int  # bytes

    def __str__(self) -> str:
        """As in the CapacityProvisioned annotation."""
        return f"{self.cpu / 1000:g}vCPU {self.memory / GIB:g}GB"


SIZES = [Size(cpu, int(gb * GIB)) for cpu, choices in _MEMORY_BY_CPU.items() for gb in choices]


class Unsupported(NamedTuple):
    what: str  # completes "Fargate does not support ..."
    field: FieldPath  # in the pod's spec


def size_for(cls: PodClass, overhead: int = OVERHEAD) -> Size | None:
    """The smallest that holds the pod; None if none does."""
    cpu, memory = cls.requests.get("cpu", 0), cls.requests.get("memory", 0) + overhead
    return next((size for size in SIZES if size.cpu >= cpu and size.memory >= memory), None)


def unsupported(cluster: Cluster, cls: PodClass) -> list[Unsupported]:
    return list(dict.fromkeys([*_of_pod(cluster, cls), *_of_containers(cls), *_of_size(cls)]))


def _of_pod(cluster: Cluster, cls: PodClass) -> Iterator[Unsupported]:
    spec = cls.spec
    if spec.host_network:
        yield Unsupported("hostNetwork", ("hostNetwork",))
    for key, value in spec.node_selector.items():
        if NODE_LABELS.get(key) != value and key not in _PLACES:
            yield Unsupported(f"the nodeSelector {key}={value}", ("nodeSelector", key))
    for index, volume in enumerate(spec.volumes):
        if volume.host_path:
            yield Unsupported("hostPath volumes", ("volumes", index))
        if volume.aws_elastic_block_store:
            yield Unsupported("EBS volumes", ("volumes", index))
    if any(cluster.storage.driver(ref).startswith("ebs.csi.") for ref in claim_refs(cls)):
        yield Unsupported("EBS volumes", ("volumes",))


def _of_containers(cls: PodClass) -> Iterator[Unsupported]:
    for field, containers in (("initContainers", cls.spec.init_containers), ("containers", cls.spec.containers)):
        for index, container in enumerate(containers):
            if container.security_context.privileged:
                yield Unsupported("privileged containers", (field, index, "securityContext", "privileged"))
            if not cls.spec.host_network and any(port.host_port for port in container.ports):
                yield Unsupported("hostPort", (field, index, "ports"))
            for name, amount in container.resources.requests.items():
                if amount and "/" in name and not name.startswith("vpc.amazonaws.com/"):
                    yield Unsupported(name, (field, index, "resources"))


def _of_size(cls: PodClass) -> Iterator[Unsupported]:
    field = ("containers", 0, "resources")
    if size_for(cls) is None:
        cpu, memory = (format_units(name, cls.requests.get(name, 0)) for name in ("cpu", "memory"))
        yield Unsupported(f"{cpu} CPUs with {memory} plus its own 256Mi (its largest size is {SIZES[-1]})", field)
    if cls.requests.get("ephemeral-storage", 0) > MOST_STORAGE:
        yield Unsupported("more than 175Gi of ephemeral storage", field)
