"""Subnets, from `aws ec2 describe-subnets`, and which of them a node draws on."""

from collections.abc import Iterable, Mapping
from ipaddress import ip_address, ip_network
from typing import Annotated, Any

import msgspec

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.node import Node
from bayplan.kube.well_known import pool_of
from bayplan.platforms.aws.instances import AwsRecord
from bayplan.platforms.eks.launch import Launch, launch_of
from bayplan.simulation.node_groups import document_of

KIND = "Subnet.aws.bayplan"
DISCOVERY_TAG = "kubernetes.io/role/cni"


class _Tag(AwsRecord, frozen=True):
    key: str
    value: str = "1"


class Subnet(AwsRecord, frozen=True):
    subnet_id: str
    availability_zone: str
    available_ip_address_count: Annotated[int, msgspec.Meta(ge=0)]
    cidr_block: str = ""  # an IPv6-only subnet has none
    vpc_id: str = ""
    map_public_ip_on_launch: bool = False
    tags: tuple[_Tag, ...] = ()

    @property
    def discoverable(self) -> bool:
        return any(tag.key == DISCOVERY_TAG and tag.value not in ("", "0") for tag in self.tags)

    @property
    def excluded(self) -> bool:
        """No pod gets an address from it, even on a node that is in it."""
        return _Tag(DISCOVERY_TAG, "0") in self.tags


def read_subnets(documents: Iterable[Document]) -> dict[str, Subnet]:
    subnets = {}
    for document in documents:
        subnet = document.decode(Subnet)
        try:
            if subnet.cidr_block and ip_network(subnet.cidr_block, strict=False):
                subnets[subnet.subnet_id] = subnet
        except ValueError:
            raise document.error("is not a CIDR block, such as 10.0.0.0/24", ("CidrBlock",)) from None
    return subnets


def homes_by_address(cluster: Cluster, subnets: Mapping[str, Subnet]) -> dict[tuple[str, str], str]:
    """The subnet of each node that shows its address, by its name and zone; and again by its pool and zone."""
    networks = [(subnet, ip_network(subnet.cidr_block, strict=False)) for subnet in subnets.values()]
    homes: dict[tuple[str, str], str] = {}
    if not subnets:
        return homes
    for document in cluster.objects.all("Node"):
        node, address = document.view(Node), _internal_address(document.data)
        for subnet, network in networks:
            if address and node.zone in ("", subnet.availability_zone) and address in network:
                homes[document.ref, node.zone] = homes[pool_of(node), node.zone] = subnet.subnet_id
    return homes


def _internal_address(node: Any) -> Any:
    try:
        return next(ip_address(a["address"]) for a in node["status"]["addresses"] if a["type"] == "InternalIP")
    except (KeyError, TypeError, ValueError, StopIteration):
        return None


def likely_homes(cluster: Cluster, node: Node, subnets: Mapping[str, Subnet], for_pods: Iterable[str]) -> list[Subnet]:
    """For a node with no address to go by. Each hint narrows the choice, unless it would leave nothing."""
    launch = launch_of(document_of(cluster, node)) or Launch()
    found = [subnet for subnet in subnets.values() if node.zone in ("", subnet.availability_zone)]
    found = [s for s in found if s.subnet_id in launch.subnets] or found
    found = [s for s in found if s.subnet_id not in for_pods] or found
    found = [s for s in found if not s.discoverable] or found
    return [s for s in found if s.map_public_ip_on_launch == (launch.private is False)] or found


def discovered(home: Subnet, subnets: Mapping[str, Subnet]) -> list[str]:
    """The tagged subnets that aws-node may use beside the node's own."""
    place = (home.vpc_id, home.availability_zone)
    return [s.subnet_id for s in subnets.values() if s.discoverable and (s.vpc_id, s.availability_zone) == place]
