"""Which of the input's nodes belong to which group, where no Machine objects say."""

from collections.abc import Mapping

from bayplan.kube.node import NODE_GROUP, Node
from bayplan.kube.well_known import CONTROL_PLANE_ROLE, MASTER_ROLE
from bayplan.platforms.machines.hardware import Hardware
from bayplan.platforms.machines.model import Key, MachineGroupSpec

CLUSTER_ANNOTATION = "cluster.x-k8s.io/cluster-name"
OWNER_ANNOTATION = "cluster.x-k8s.io/owner-name"  # a MachinePool, or a MachineDeployment's name and a suffix


def hardware_name(node: Node) -> str:
    provider = node.spec.provider_id
    return provider.rpartition("/")[2] if provider.startswith("tinkerbell://") else node.name


def assign(
    nodes: list[Node], groups: list[MachineGroupSpec], hardware: Mapping[str, Hardware]
) -> dict[Key, list[Node]]:
    """Groups that are equally likely are filled in turn. A node that fits none belongs to none."""
    members: dict[Key, list[Node]] = {group.key: [] for group in groups}
    options = [(node, _candidates(node, groups, hardware.get(hardware_name(node)))) for node in nodes]
    for node, candidates in sorted(options, key=lambda option: len(option[1])):
        if candidates:
            group = next((each for each in candidates if len(members[each.key]) < each.count), candidates[-1])
            members[group.key].append(node)
    return members


def _candidates(node: Node, groups: list[MachineGroupSpec], hardware: Hardware | None) -> list[MachineGroupSpec]:
    if NODE_GROUP in node.labels:
        return [group for group in groups if group.name == node.labels[NODE_GROUP]]
    controls = CONTROL_PLANE_ROLE in node.labels or MASTER_ROLE in node.labels
    if controls:
        return [group for group in groups if group.control_plane]
    workers = [group for group in groups if not group.control_plane]
    if owner := node.metadata.annotations.get(OWNER_ANNOTATION):
        return [
            group
            for group in workers
            if group.key.deployment == (owner if group.key.pool else owner.rpartition("-")[0])
        ]
    if hardware:
        workers = [group for group in groups if group.hardware and group.hardware.accepts(hardware)]
    labelled = [group for group in workers if group.labels and group.labels.items() <= node.labels.items()]
    return labelled or [group for group in workers if hardware or not group.labels]
