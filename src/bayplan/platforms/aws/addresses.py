"""How many pod addresses the VPC CNI can give a node. Pure, so that plans and the controller agree."""

from collections.abc import Container
from dataclasses import dataclass

from bayplan.kube.node import Node
from bayplan.platforms.aws.cni import CniSettings
from bayplan.platforms.aws.instances import Catalog, InstanceType, with_unsized
from bayplan.platforms.aws.labels import COMPUTE_TYPE, OS, WITHOUT_AWS_NODE

PREFIX = 16  # addresses in a /28
USUAL_HOST_NETWORK_PODS = 2  # aws-node and kube-proxy
_EXTERNAL_ENI_CONFIG = "vpc.amazonaws.com/externalEniConfig"


@dataclass(frozen=True)
class Addresses:
    count: int | None  # None where no limit is known: IPv6, an unknown type, or a node without aws-node
    basis: str = ""  # what the count follows from, in words
    fault: str = ""  # why aws-node cannot start there, which makes the count 0


def pod_addresses(
    node: Node, settings: CniSettings, eni_configs: Container[str] | None = None, types: Catalog | None = None
) -> Addresses:
    """`eni_configs` are the names of the cluster's ENIConfigs; None takes it that the node's exists."""
    if not is_served(node):
        return Addresses(None)
    instance = with_unsized(types).get(node.instance_type)
    name = eni_config_name(node, settings)
    if settings.custom_networking and eni_configs is not None and name not in eni_configs:
        return Addresses(0, fault=f"custom networking is on, and there is no ENIConfig named {name}")
    return type_addresses(instance, settings) if instance else Addresses(None)


def type_addresses(instance: InstanceType, settings: CniSettings) -> Addresses:
    if settings.ipv6 and settings.custom_networking:
        return Addresses(0, fault="the VPC CNI does not support IPv6 with custom networking")
    if settings.ipv6 and not instance.takes_prefixes:
        return Addresses(0, fault=f"IPv6 needs a Nitro or bare-metal instance, which {instance.name} is not")
    if settings.ipv6:
        return Addresses(None, f"{instance.name} with IPv6")
    modes = {
        "custom networking": settings.custom_networking,
        "prefix delegation": uses_prefixes(instance, settings),
        "a trunk ENI": has_trunk(instance, settings),
        f"MAX_ENI={settings.max_eni}": 0 < settings.max_eni < instance.enis,
    }
    mode = " and ".join(name for name, on in modes.items() if on)
    count = pod_enis(instance, settings) * addresses_per_eni(instance, settings)
    stop = round_up(settings.minimum_ips, PREFIX if uses_prefixes(instance, settings) else 1)
    if 0 < stop < count and not settings.warm_ips:  # then ipamd never allocates past the minimum
        return Addresses(stop, f"MINIMUM_IP_TARGET={settings.minimum_ips} without a WARM_IP_TARGET")
    return Addresses(count, f"{instance.name} with {mode}" if mode else instance.name)


def round_up(number: int, step: int) -> int:
    return -(-number // step) * step


def pod_enis(instance: InstanceType, settings: CniSettings) -> int:
    """Custom networking leaves the primary ENI to the node, and a trunk carries no ordinary addresses."""
    enis = min(instance.enis, settings.max_eni) if settings.max_eni > 0 else instance.enis
    return max(enis - settings.custom_networking - has_trunk(instance, settings), 0)


def addresses_per_eni(instance: InstanceType, settings: CniSettings) -> int:
    """Each ENI keeps one address for itself."""
    return (instance.addresses_per_eni - 1) * (PREFIX if uses_prefixes(instance, settings) else 1)


def uses_prefixes(instance: InstanceType, settings: CniSettings) -> bool:
    return settings.prefix_delegation and instance.takes_prefixes


def has_trunk(instance: InstanceType, settings: CniSettings) -> bool:
    return settings.pod_eni and instance.takes_trunk


def pod_cap(instance: InstanceType) -> int:
    """The most pods that AWS recommends, however many addresses there are."""
    return 250 if instance.vcpus > 30 else 110


def max_pods(
    instance: InstanceType,
    settings: CniSettings,
    host_network_pods: int = USUAL_HOST_NETWORK_PODS,
    *,
    capped: bool = True,
) -> int:
    """The max-pods at which slots and addresses run out together. IPv6 takes the figure for prefixes."""
    if settings.ipv6:
        settings = settings._replace(ipv6=False, prefix_delegation=True)
    pods = pod_enis(instance, settings) * addresses_per_eni(instance, settings) + host_network_pods
    return min(pods, pod_cap(instance)) if capped else pods


def is_served(node: Node) -> bool:
    """Whether this is the sort of node whose pods get their addresses from aws-node."""
    return node.labels.get(COMPUTE_TYPE) not in WITHOUT_AWS_NODE and node.labels.get(OS) != "windows"


def eni_config_name(node: Node, settings: CniSettings) -> str:
    return (
        node.labels.get(_EXTERNAL_ENI_CONFIG)
        or node.metadata.annotations.get(settings.eni_config_annotation)
        or node.labels.get(settings.eni_config_label)
        or "default"
    )
