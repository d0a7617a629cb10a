"""A ClusterConfig as a cluster."""

from collections.abc import Callable, Iterable

from bayplan.kube.document import Document, format_path
from bayplan.kube.node import Node, NodeGroupObject
from bayplan.platforms.aws import instances
from bayplan.platforms.aws.cni import CniSettings
from bayplan.platforms.aws.instances import Catalog
from bayplan.platforms.aws.labels import COMPUTE_TYPE, EKSCTL_GROUP, MANAGED_GROUP
from bayplan.platforms.derived import derive
from bayplan.platforms.eks.eksctl import addons, auto_mode, coverage, refusals
from bayplan.platforms.eks.eksctl.config import ClusterConfig
from bayplan.platforms.eks.eksctl.groups import GroupReader
from bayplan.platforms.eks.fargate_profiles import profile_document
from bayplan.simulation.node_groups import as_member

Note = Callable[[str, str], None]


def expand(document: Document, documents: list[Document], note: Note) -> list[Document]:
    """What the input has already, such as a dump's nodes or its own aws-node, wins over what the config implies."""
    config = document.decode(ClusterConfig)
    nodes = [each.view(Node) for each in documents if each.kind == "Node"]
    readers = group_readers(document, config, instances.catalog_from(documents), nodes, note)
    is_dump = any(node.metadata.uid for node in nodes)
    prefixes = cni_settings(document, config, note).prefix_delegation
    # A dump shows how large each group is now, even if that is nothing.
    groups = [r.node_group(len(r.nodes) if r.nodes or is_dump else r.group.count, prefixes=prefixes) for r in readers]
    derived = groups + profiles(document, config)
    if not is_dump:
        derived += addons.objects(document, config, {each.ref for each in documents}, note)
        for field, reason in refusals.of_groups(document, config).values():
            note("cluster", f"eksctl would refuse {format_path(field)}: {reason}")
    for field, effect in coverage.unsimulated({}, document):
        if field[0] in ("nodeGroups", "managedNodeGroups", "kubeSchedulerConfig") and field[2:3] != ("launchTemplate",):
            note("cluster", f"{format_path(field[:3])}: {effect.reason}")
    given = {each.id for each in documents}
    derived += [pool for pool in auto_mode.built_in_pools(document, config) if pool.id not in given]
    labels = [each.view(NodeGroupObject).spec.labels for each in documents if each.kind == "NodeGroup"]
    note_gaps(config, {each.get(COMPUTE_TYPE) for each in labels + [node.labels for node in nodes]}, note)
    homes = {node.name: reader.group.name for reader in readers for node in reader.nodes}
    return derived + [as_member(d, homes[d.name]) if d.kind == "Node" and d.name in homes else d for d in documents]


def group_readers(
    document: Document, config: ClusterConfig, types: Catalog, nodes: Iterable[Node], note: Note
) -> list[GroupReader]:
    members: dict[str | None, list[Node]] = {}
    for node in sorted(nodes, key=lambda node: node.name):
        members.setdefault(node.labels.get(EKSCTL_GROUP) or node.labels.get(MANAGED_GROUP), []).append(node)
    readers: dict[str, GroupReader] = {}
    for at, group in config.groups():
        if group.name in readers:
            raise document.error(f"another node group is named {group.name}", (*at, "name"))
        readers[group.name] = GroupReader(document, config, at, group, types, members.get(group.name, []), note)
    return list(readers.values())


def cni_settings(document: Document, config: ClusterConfig, note: Note) -> CniSettings:
    settings = CniSettings.from_env(addons.cni_env(document, config))
    left_to_eks = any(not group.max_pods_per_node for group in config.managed_node_groups)
    if left_to_eks and (settings.custom_networking or settings.max_eni):
        note("cluster", "estimate: EKS is taken to ignore custom networking and MAX_ENI in a managed group's max-pods")
    return settings


def profiles(document: Document, config: ClusterConfig) -> list[Document]:
    return [
        derive(document, profile_document(profile.name, profile.selectors), ("fargateProfiles", index))
        for index, profile in enumerate(config.fargate_profiles)
    ]


def note_gaps(config: ClusterConfig, compute_types: set[str | None], note: Note) -> None:
    if config.remote_network_config and "hybrid" not in compute_types:
        note("cluster", f"a ClusterConfig does not describe hybrid nodes; add a NodeGroup with {COMPUTE_TYPE}: hybrid")
    if "${" in config.metadata.name + config.metadata.region:
        note("cluster", "its ClusterConfig has unexpanded ${...} placeholders, which are taken as written")
