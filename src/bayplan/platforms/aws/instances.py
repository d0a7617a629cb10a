"""EC2 instance types: the table that ships with bayplan, and the records of `aws ec2 describe-instance-types`."""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Annotated, NamedTuple, cast

import msgspec

from bayplan.cluster.objects import Objects
from bayplan.kube.document import Document

KIND = "InstanceType.aws.bayplan"
TABLE = Path(__file__).with_name("instance_types.csv")


class InstanceType(NamedTuple):
    name: str
    vcpus: int  # 0 if only its network limits are known
    memory_mib: int
    architecture: str  # as in kubernetes.io/arch
    gpus: int  # whole ones
    gpu_maker: str  # in lower case
    neuron_devices: int
    enis: int  # on the default network card, the only one that gives pods addresses
    addresses_per_eni: int
    hypervisor: str  # empty on bare metal
    bare_metal: bool
    cpu_maker: str = ""
    cpu_mhz: int = 0
    nvme_gb: int = 0
    network_mbps: int = 0  # the baseline
    ebs_mbps: int = 0
    encrypts_in_transit: bool = False
    enclaves: bool = False
    efas: int = 0
    gpu_name: str = ""  # in lower case, with hyphens
    gpu_memory_mib: int = 0  # of each
    neuron_name: str = ""
    neuron_cores: int = 0
    ebs_slots: int = 27  # attachments, with the root disk
    ebs_dedicated: bool = False  # if not, each ENI after the first takes one
    branch_enis: int | None = None  # for security groups for pods; None if not known

    @property
    def takes_prefixes(self) -> bool:
        return self.hypervisor == "nitro" or self.bare_metal

    @property
    def takes_trunk(self) -> bool:
        if self.branch_enis is None:
            return self.takes_prefixes and not (self.name[:1] == "t" and self.name[1:2].isdigit())
        return self.branch_enis > 0


Catalog = Mapping[str, InstanceType]


@cache
def _table() -> dict[str, InstanceType]:
    rows = [line.split(",") for line in TABLE.read_text().splitlines() if not line.startswith("#")]
    records = [[*cells, branch_enis or None] for *cells, branch_enis in rows[1:]]
    return {each.name: each for each in msgspec.convert(records, list[InstanceType], strict=False)}


@cache
def built_in() -> Catalog:
    """The shipped types whose size is known, in order of name."""
    return {name: each for name, each in _table().items() if each.vcpus}


def with_unsized(known: Catalog | None = None) -> Catalog:
    """For counting addresses: also the types of which nothing else is known."""
    return ChainMap(cast(dict[str, InstanceType], known or {}), _table())


def catalog(objects: Objects) -> Catalog:
    """Every type that a cluster's inputs know: the table, and over it the user's own records."""
    return objects.derived(KIND, catalog_from)


def catalog_from(documents: Iterable[Document]) -> Catalog:
    table = built_in()
    own = [document.decode(Record).compact() for document in documents if document.kind == KIND]
    # EC2's records lack the branch limits.
    known = {t.name: t._replace(branch_enis=table[t.name].branch_enis) if t.name in table else t for t in own}
    return dict(sorted({**table, **known}.items())) if known else table


def find(objects: Objects, name: str) -> InstanceType | None:
    return catalog(objects).get(name)


def unknown_type(name: str, known: Catalog) -> str:
    """What to tell a user who named a type that is not in the catalog."""
    if name in _table():
        return f"the size of {name} is not known; pass the JSON output of aws ec2 describe-instance-types"
    # Only a slip in the size or the case: a family that is one letter off is another machine altogether.
    family = [each for each in known if each.partition(".")[0] == name.lower().partition(".")[0]]
    close = get_close_matches(name.lower(), family, n=1, cutoff=0.85)
    hint = f" (did you mean {close[0]}?)" if close else ""
    return (
        f"{name} is not a known EC2 instance type{hint}; "
        "for a newer one, pass the JSON output of aws ec2 describe-instance-types"
    )


_Positive = Annotated[int, msgspec.Meta(ge=1, le=2**31)]
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**31)]
_Rate = Annotated[float, msgspec.Meta(ge=0, le=2**31)]


class AwsRecord(msgspec.Struct, frozen=True, rename="pascal"):
    """Base of what the AWS command line prints for EC2."""


class _Cpus(AwsRecord, frozen=True):
    default_v_cpus: _Positive


class _Memory(AwsRecord, frozen=True):
    size_in_mi_b: _Positive


class _Processor(AwsRecord, frozen=True):
    supported_architectures: tuple[str, ...]
    manufacturer: str = ""
    sustained_clock_speed_in_ghz: _Rate = 0


class _Amount(AwsRecord, frozen=True):
    count: _Count = 0
    size_in_mi_b: _Count = 0


class _Device(AwsRecord, frozen=True):
    count: _Count = 0
    manufacturer: str = ""
    name: str = ""
    memory_info: _Amount = _Amount()
    core_info: _Amount = _Amount()


class _Devices(AwsRecord, frozen=True):
    gpus: tuple[_Device, ...] = ()
    neuron_devices: tuple[_Device, ...] = ()


class _Card(AwsRecord, frozen=True):
    network_card_index: int
    maximum_network_interfaces: _Positive
    baseline_bandwidth_in_gbps: _Rate = 0


class _Efa(AwsRecord, frozen=True):
    maximum_efa_interfaces: _Count = 0


class _Network(AwsRecord, frozen=True):
    maximum_network_interfaces: _Positive
    ipv4_addresses_per_interface: _Positive
    default_network_card_index: int = 0
    network_cards: tuple[_Card, ...] = ()
    encryption_in_transit_supported: bool = False
    efa_info: _Efa = _Efa()


class _Disks(AwsRecord, frozen=True):
    total_size_in_g_b: _Count = 0
    nvme_support: str = "unsupported"


class _EbsRates(AwsRecord, frozen=True):
    maximum_bandwidth_in_mbps: _Count = 0


class _Ebs(AwsRecord, frozen=True):
    ebs_optimized_support: str = ""
    ebs_optimized_info: _EbsRates = _EbsRates()


class Record(AwsRecord, frozen=True):
    instance_type: str
    v_cpu_info: _Cpus
    memory_info: _Memory
    processor_info: _Processor
    network_info: _Network
    gpu_info: _Devices = _Devices()
    neuron_info: _Devices = _Devices()
    instance_storage_info: _Disks = _Disks()
    ebs_info: _Ebs = _Ebs()
    hypervisor: str = ""
    bare_metal: bool = False
    nitro_enclaves_support: str = ""

    def compact(self) -> InstanceType:
        network, gpus = self.network_info, self.gpu_info.gpus
        neurons, disks, ebs = self.neuron_info.neuron_devices, self.instance_storage_info, self.ebs_info
        gpu, neuron = next(iter(gpus), _Device()), next(iter(neurons), _Device())
        cards = {card.network_card_index: card.maximum_network_interfaces for card in network.network_cards}
        arm = any(each.startswith("arm64") for each in self.processor_info.supported_architectures)
        return InstanceType(
            name=self.instance_type,
            vcpus=self.v_cpu_info.default_v_cpus,
            memory_mib=self.memory_info.size_in_mi_b,
            architecture="arm64" if arm else "amd64",
            gpus=sum(each.count for each in gpus),
            gpu_maker=gpu.manufacturer.lower(),
            neuron_devices=sum(each.count for each in neurons),
            enis=cards.get(network.default_network_card_index, network.maximum_network_interfaces),
            addresses_per_eni=network.ipv4_addresses_per_interface,
            hypervisor=self.hypervisor,
            bare_metal=self.bare_metal,
            cpu_maker=self.processor_info.manufacturer.lower(),
            cpu_mhz=round(self.processor_info.sustained_clock_speed_in_ghz * 1000),
            nvme_gb=0 if disks.nvme_support == "unsupported" else disks.total_size_in_g_b,
            network_mbps=round(sum(card.baseline_bandwidth_in_gbps for card in network.network_cards) * 1000),
            ebs_mbps=ebs.ebs_optimized_info.maximum_bandwidth_in_mbps if ebs.ebs_optimized_support == "default" else 0,
            encrypts_in_transit=network.encryption_in_transit_supported,
            enclaves=self.nitro_enclaves_support == "supported",
            efas=network.efa_info.maximum_efa_interfaces,
            gpu_name=gpu.name.lower().replace(" ", "-"),
            gpu_memory_mib=gpu.memory_info.size_in_mi_b,
            neuron_name=neuron.name.lower().replace(" ", "-"),
            neuron_cores=sum(each.count * each.core_info.count for each in neurons),
        )
