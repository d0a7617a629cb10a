"""Sizing the nodes of any NodeGroup that names an EC2 instance type."""

import msgspec
from msgspec.structs import replace

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.meta import Model
from bayplan.kube.node import Node, NodeGroupObject
from bayplan.kube.quantity import Quantity, ResourceList, parse_quantity
from bayplan.platforms.aws import addresses, cni, instances, max_pods_expression, sizing
from bayplan.platforms.aws.instances import InstanceType
from bayplan.platforms.aws.labels import DISK_ZONES, OS, WINDOWS_ADDRESS
from bayplan.platforms.aws.user_data import Kubelet
from bayplan.platforms.eks.volume_slots import EXTRA_VOLUMES
from bayplan.simulation.gaps import MEMORY_ESTIMATE

LAUNCH = "bayplan/eks-launch"
_KUBELET_MAX_PODS = 110
_SIZE_ESTIMATE = "estimate: the memory of new nodes is their instance type's, less 7.5% and the kubelet's share"


class Launch(Model, frozen=True):
    """What a provisioner knows of a group beyond a NodeGroup's fields. It travels in the group's annotation."""

    family: str = ""  # of the image
    image: str = ""  # anything that, when it changes, makes for new nodes
    calculated: bool = False  # EKS works out max-pods, as for a managed group without a custom image
    prefixes: bool = False  # the CNI's mode, for nodes made before the cluster's aws-node is loaded
    usual_max_pods: int = 0  # from an expression, which unlike a plain number sets the memory reservation too
    scripted: bool = False  # max-pods is set in a bootstrap script, which overrules maxPodsPerNode
    instance_types: tuple[str, ...] = ()  # of a mixed group
    volume_gib: int | None = None
    extra_volumes: int = 0  # beside the root disk
    kube_reserved: dict[str, int] = {}  # in thousandths, like the next two
    system_reserved: dict[str, int] = {}
    eviction_memory: int | None = None
    subnets: tuple[str, ...] = ()
    private: bool | None = None
    max_unavailable: int | str = 1
    forced: bool = False  # an update does not wait for budgets

    def with_kubelet(self, kubelet: Kubelet, instance: InstanceType | None) -> "Launch":
        expression, threshold = kubelet.max_pods_expression, kubelet.eviction_hard.get("memory.available")
        by_expression = max_pods_expression.evaluate(expression, instance) if expression and instance else None
        return replace(
            self,
            usual_max_pods=by_expression or 0,
            kube_reserved={name: int(amount) for name, amount in kubelet.kube_reserved.items()},
            system_reserved={name: int(amount) for name, amount in kubelet.system_reserved.items()},
            eviction_memory=_eviction_memory(threshold, instance) if threshold and instance else None,
        )

    @property
    def annotations(self) -> dict[str, str]:
        return {LAUNCH: msgspec.json.encode(self, order="sorted").decode()}


def _eviction_memory(threshold: str, instance: InstanceType) -> int:
    amount = int(parse_quantity(threshold.removesuffix("%")))
    return sizing.memory_capacity(instance) * amount // 100_000 if threshold.endswith("%") else amount


def launch_of(group: Document | None) -> Launch | None:
    if group is None or LAUNCH not in group.obj.metadata.annotations:
        return None
    try:
        return msgspec.json.decode(group.obj.metadata.annotations[LAUNCH], type=Launch)
    except msgspec.MsgspecError as error:
        raise group.error(str(error), ("metadata", "annotations", LAUNCH)) from None


class InstanceSizes:
    def is_present(self, cluster: Cluster) -> bool:
        return False  # it has no hook that runs for each pod

    def finish_node(self, cluster: Cluster, group: Document, node: Node) -> Node:
        """What the group says itself, in `size` and `labels`, wins."""
        spec = group.view(NodeGroupObject).spec
        if not spec.instance_type:
            return node
        instance, sized = instances.find(cluster.objects, spec.instance_type), {"cpu", "memory"} <= spec.size.keys()
        if instance is None and sized:  # another cloud's type, perhaps
            return node
        if instance is None:
            cause = instances.unknown_type(spec.instance_type, instances.catalog(cluster.objects))
            raise group.error(cause, ("spec", "instanceType"))
        if "memory" not in spec.size:
            cluster.platform_state[MEMORY_ESTIMATE] = _SIZE_ESTIMATE
        launch = launch_of(group) or Launch()
        size = _size(cluster, instance, launch, node.labels[OS], spec.size.get("pods"))
        labels = node.labels | sizing.labels(instance, node.zone, node.labels[OS])
        # Where the EBS driver runs, volumes select nodes by its own label for the zone.
        labels |= {key: node.zone for key in DISK_ZONES if node.zone in cluster.nodes.label(key).code_of}
        labels |= spec.labels
        status = replace(node.status, allocatable={**node.allocatable, **size, **spec.size})
        if launch.extra_volumes:
            annotations = node.metadata.annotations | {EXTRA_VOLUMES: str(launch.extra_volumes)}
            node = replace(node, metadata=replace(node.metadata, annotations=annotations))
        return replace(node.with_labels(labels), status=status)


def _size(cluster: Cluster, instance: InstanceType, launch: Launch, os: str, given: Quantity | None) -> ResourceList:
    usual = _KUBELET_MAX_PODS if os == "windows" else _usual_max_pods(cluster, instance, launch)
    pods = usual if given is None else given // 1000
    reserved = sizing.kube_reserved(instance, pods if launch.family.startswith("Bottlerocket") else usual)
    reserved |= launch.kube_reserved
    reserved = {name: amount + launch.system_reserved.get(name, 0) for name, amount in reserved.items()}
    eviction = {} if launch.eviction_memory is None else {"eviction_memory": launch.eviction_memory}
    size = sizing.allocatable(instance, pods, volume_gib=launch.volume_gib, reserved=reserved, **eviction)
    return {**size, WINDOWS_ADDRESS: _windows_addresses(cluster, instance)} if os == "windows" else size


def _usual_max_pods(cluster: Cluster, instance: InstanceType, launch: Launch) -> int:
    """EKS's calculator knows of prefixes, on Nitro only, and gives a mixed group the lowest of its types."""
    if launch.usual_max_pods or not launch.calculated:
        return launch.usual_max_pods or sizing.default_max_pods(instance)
    settings = cni.cluster_settings(cluster)
    prefixes = settings.prefix_delegation or settings.ipv6 if settings else launch.prefixes
    types = [instance, *filter(None, (instances.find(cluster.objects, name) for name in launch.instance_types))]
    return min(
        addresses.max_pods(each, cni.CniSettings(prefix_delegation=prefixes and not each.bare_metal)) for each in types
    )


def _windows_addresses(cluster: Cluster, instance: InstanceType) -> Quantity:
    """Windows has one ENI, and its addresses are a resource that the scheduler counts."""
    options = cni.config_map(cluster.objects, "amazon-vpc-cni") or {}
    settings = cni.CniSettings(prefix_delegation=options.get("enable-windows-prefix-delegation") == "true")
    return Quantity(1000 * addresses.addresses_per_eni(instance, settings))
