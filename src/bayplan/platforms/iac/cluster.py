"""A state, or what a plan will make, as a cluster."""

from collections.abc import Callable, Iterable, Iterator
from ipaddress import ip_network

from bayplan.kube.document import Document
from bayplan.kube.node import Node
from bayplan.platforms.aws import instances
from bayplan.platforms.aws.cni import CniSettings
from bayplan.platforms.eks import addons, subnets
from bayplan.platforms.eks.aws_files import API_VERSION
from bayplan.platforms.eks.fargate_profiles import profile_document
from bayplan.platforms.iac import KIND, aws, groups, manifests
from bayplan.platforms.iac.resources import Declared, Resource, ResourceSource, Stack, unreadable
from bayplan.platforms.iac.values import is_opaque, leaves
from bayplan.simulation.node_groups import as_member

Note = Callable[[str, str], None]
_RESERVED_ADDRESSES = 5  # in every subnet
_SHAPES_NODES = ("labels", "taint", "scaling_config", "instance_types")


def expand(documents: list[Document], note: Note) -> list[Document]:
    """What the input has already, such as a dump's nodes or its own aws-node, wins over what the resources imply."""
    declared = [each.view(Declared) for each in documents if each.kind == KIND]
    stack = Stack([each.resource for each in declared])
    if len(names := cluster_names(stack.resources)) > 1:
        first, *others = sorted(names)
        raise names[first].error(f"the input describes another cluster too, {others[0]}; give one")
    nodes = sorted((each.view(Node) for each in documents if each.kind == "Node"), key=lambda node: node.name)
    is_dump = any(node.metadata.uid for node in nodes)
    settings = next((each.decode(aws.Cluster) for each in stack.of(aws.CLUSTER)), aws.Cluster())
    values, ipv6 = _addon_values(stack, settings, note), settings.kubernetes_network_config.ip_family == "ipv6"
    prefixes = ipv6 or CniSettings.from_env(values.get("vpc-cni", addons.Values()).variables).prefix_delegation
    zones, catalog = subnet_zones(stack, documents), instances.catalog_from(documents)
    described = [
        groups.describe(each, stack, zones, before=False, prefixes=prefixes)
        for each in stack.resources
        if groups.is_node_group(each, stack)
    ]
    derived, homes = [profile(each) for each in stack.of(aws.FARGATE_PROFILE)], dict[str, str]()
    for group in described:
        own = groups.members(group, described, nodes) or []
        homes |= {node.name: group.name for node in own}
        # A dump shows how large each group is now, even if that is nothing.
        running = own or (is_dump and group.resource.action != "create")
        document = group.node_group(len(own) if running else first_size(group), catalog, group, own)
        if document is None:
            raise group.resource.error(instances.unknown_type(group.types[0], catalog))
        derived.append(document)
        if not own:
            _note_estimates(group, note)
    if not is_dump:
        derived += _addon_objects(values, note, ipv6=ipv6)
        if all(each.action == "create" for each in stack.of(aws.SUBNET)):
            derived += filter(None, map(empty_subnet, stack.of(aws.SUBNET)))
        _note_missing_objects(stack, note)
    if settings.compute_config.enabled:
        note("cluster", "the nodes that EKS Auto Mode would launch are not in the plan")
    own_first = sorted(documents, key=lambda each: not isinstance(each.source, ResourceSource))
    return derived + [as_member(d, homes[d.name]) if d.kind == "Node" and d.name in homes else d for d in own_first]


def cluster_names(resources: Iterable[Resource]) -> dict[str, Resource]:
    return {name: each for each in resources if each.type == aws.NODE_GROUP and (name := cluster_name(each))}


def cluster_name(resource: Resource) -> str:
    name = (resource.before or resource.after).get("name" if resource.type == aws.CLUSTER else "cluster_name")
    return name if isinstance(name, str) and resource.type.startswith("aws_eks_") else ""


def first_size(group: groups.DeclaredGroup) -> int:
    scaling = group.scaling
    return (scaling.min_size or 0) if scaling.desired_size is None else scaling.desired_size


def subnet_zones(stack: Stack, documents: Iterable[Document]) -> dict[str, str]:
    """By id; and for a subnet that has none yet, by its resource's address."""
    zones = {
        each.name: each.decode(subnets.Subnet).availability_zone for each in documents if each.kind == subnets.KIND
    }
    for resource in stack.of(aws.SUBNET, f"data.{aws.SUBNET}"):
        old, new = resource.decode(aws.Subnet, before=True), resource.decode(aws.Subnet)
        zones |= {new.id: new.availability_zone, resource.address: new.availability_zone, old.id: old.availability_zone}
    return {name: zone for name, zone in zones.items() if name and zone}


def empty_subnet(resource: Resource) -> Document | None:
    """Only of a new subnet is it known how many addresses are free."""
    subnet = resource.decode(aws.Subnet)
    try:
        free = max(ip_network(subnet.cidr_block).num_addresses - _RESERVED_ADDRESSES, 0)
    except ValueError:
        return None
    record = {
        "SubnetId": resource.address,
        "AvailabilityZone": subnet.availability_zone,
        "AvailableIpAddressCount": free,
        "CidrBlock": subnet.cidr_block,
        "VpcId": subnet.vpc_id,
        "MapPublicIpOnLaunch": subnet.map_public_ip_on_launch,
        "Tags": [{"Key": key, "Value": value} for key, value in subnet.tags.items()],
    }
    head = {"apiVersion": API_VERSION, "kind": "Subnet", "metadata": {"name": resource.address}}
    return Document.of(head | record, resource.source) if subnet.availability_zone else None


def profile(resource: Resource, *, before: bool = False) -> Document:
    own = resource.decode(aws.FargateProfile, before=before)
    return Document.of(profile_document(own.fargate_profile_name or resource.address, own.selector), resource.source)


def addon_values(resource: Resource, *, before: bool = False) -> addons.Values:
    addon = resource.decode(aws.Addon, before=before)
    try:
        return addons.read_values(addon.configuration_values if addon.addon_name in ("vpc-cni", "coredns") else "")
    except ValueError as error:
        raise resource.error(f"{resource.attribute('configuration_values')} cannot be read: {error}") from None


def _addon_values(stack: Stack, settings: aws.Cluster, note: Note) -> dict[str, addons.Values]:
    unasked = settings.bootstrap_self_managed_addons and bool(stack.of(aws.CLUSTER, aws.NODE_GROUP))
    values = dict.fromkeys(addons.DEFAULTS if unasked else (), addons.Values())
    for resource in stack.of(aws.ADDON):
        name = resource.decode(aws.Addon).addon_name
        values[name] = addon_values(resource)
        if is_opaque(resource.after.get("configuration_values")) and not resource.is_computed(
            ("configuration_values",)
        ):
            note(f"addon/{name}", unreadable(resource, ("configuration_values",)).reason)
    return values


def _addon_objects(values: dict[str, addons.Values], note: Note, *, ipv6: bool) -> Iterator[Document]:
    for name, each in values.items():
        if name not in addons.WORKLOADS:
            note(f"addon/{name}", addons.NO_MANIFESTS)
        yield from map(Document.of, addons.manifests(name, each, ipv6=ipv6))


def _note_estimates(group: groups.DeclaredGroup, note: Note) -> None:
    resource, reasons = group.resource, [gap.reason for gap in group.template.gaps]
    for path, value in leaves(resource.after):
        if path[0] in _SHAPES_NODES and is_opaque(value) and not resource.is_computed(path):
            reasons.append(unreadable(resource, path).reason)
    if len(group.types) > 1:
        reasons.append(f"estimate: of its {len(group.types)} instance types, each node is taken to be the smallest")
    if not group.zones:
        reasons.append("its zones are not known; add the JSON of aws ec2 describe-subnets")
    for reason in reasons:
        note(f"nodegroup/{group.name}", reason)


def _note_missing_objects(stack: Stack, note: Note) -> None:
    for resource in filter(manifests.makes_objects, stack.resources):
        objects = manifests.objects_of(resource)
        for gap in objects.gaps:
            note(resource.address, gap.reason)
        if resource.type == manifests.RELEASE and not objects.after:
            note(resource.address, addons.NO_MANIFESTS)
