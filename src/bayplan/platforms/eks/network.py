"""What the cluster's objects say about pod networking, and what follows for one node."""

from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.controllers.daemon_set import placement
from bayplan.kube.node import Node
from bayplan.platforms.aws import addresses, cni, instances
from bayplan.platforms.aws.addresses import Addresses
from bayplan.platforms.aws.cni import CniSettings
from bayplan.platforms.aws.instances import InstanceType
from bayplan.platforms.eks import pod_cidr, subnets
from bayplan.platforms.eks.subnets import Subnet


class Supply(NamedTuple):
    """Where one node's pods get their addresses."""

    addresses: Addresses
    from_vpc: bool = False
    instance: InstanceType | None = None
    pod_subnet: str = ""  # under custom networking


class Network(NamedTuple):
    settings: CniSettings | None  # None without aws-node
    aws_node_digest: str  # it changes with the nodes that aws-node selects
    eni_configs: dict[str, str]
    subnets: dict[str, Subnet]
    range_rule: int | None

    @classmethod
    def of(cls, cluster: Cluster) -> "Network":
        aws_node = cluster.workloads.get(cni.AWS_NODE)
        return cls(
            cni.cluster_settings(cluster),
            aws_node.digest if aws_node else "",
            cluster.objects.derived(cni.ENI_CONFIG, cni.eni_config_subnets),
            cluster.objects.derived(subnets.KIND, subnets.read_subnets),
            pod_cidr.range_rule(cluster),
        )

    def supplies(self, cluster: Cluster, rows: list[int]) -> list[Supply]:
        nodes, settings = cluster.nodes, self.settings
        runs = placement(cluster, cluster.workloads[cni.AWS_NODE]).may_stay if settings and rows else None
        return [
            self._from_vpc(cluster, nodes[row], settings)
            if settings and runs is not None and runs[row] and addresses.is_served(nodes[row])
            else self._from_range(cluster, nodes[row])
            for row in rows
        ]

    def _from_range(self, cluster: Cluster, node: Node) -> Supply:
        found = pod_cidr.range_addresses(node, self.range_rule)
        if self.range_rule is None and (own := pod_cidr.range_addresses(node, pod_cidr.PER_NODE)).count is not None:
            cluster.note("cluster", f"{own.basis} is too small for max-pods, but the CNI is taken to use other ranges")
        elif self.settings and addresses.is_served(node) and node.instance_type and found.count is None:
            cluster.note(cni.AWS_NODE, "it does not select every EC2 node; pod addresses are not counted on the others")
        return Supply(found)

    def _from_vpc(self, cluster: Cluster, node: Node, settings: CniSettings) -> Supply:
        types, name = instances.with_unsized(instances.catalog(cluster.objects)), node.instance_type
        found = addresses.pod_addresses(node, settings, self.eni_configs or None, types)
        if name not in types:
            cause = instances.unknown_type(name, {}) if name else "some nodes have no instance-type label"
            cluster.note(cni.AWS_NODE, f"pod addresses are not counted everywhere: {cause}")
        if not settings.custom_networking:
            return Supply(found, True, types.get(name))
        if not self.eni_configs:
            cluster.note(cni.AWS_NODE, "custom networking is on and the input has no ENIConfig; each is taken to exist")
        config = addresses.eni_config_name(node, settings)
        subnet = self.subnets.get(self.eni_configs.get(config, ""))
        if subnet and node.zone not in ("", subnet.availability_zone):
            fault = f"ENIConfig {config} names {subnet.subnet_id}, which is in another zone, {subnet.availability_zone}"
            found = Addresses(0, fault=fault)
        return Supply(found, True, types.get(name), subnet.subnet_id if subnet else "")
