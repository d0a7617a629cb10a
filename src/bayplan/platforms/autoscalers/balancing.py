"""How cluster-autoscaler shares new nodes among similar groups."""

from collections import Counter
from collections.abc import Sequence

from bayplan.kube.meta import Labels
from bayplan.kube.node import HOSTNAME, LEGACY_REGION, NODE_GROUP, REGION, ZONE_LABELS, Node
from bayplan.kube.quantity import ResourceList
from bayplan.platforms.autoscalers.settings import Settings
from bayplan.platforms.aws.labels import EKSCTL_GROUP, MANAGED_GROUP
from bayplan.simulation.node_groups import NodeGroup

_IGNORED = (
    *(HOSTNAME, *ZONE_LABELS, REGION, LEGACY_REGION, NODE_GROUP, "kops.k8s.io/instancegroup"),
    "beta.kubernetes.io/fluentd-ds-ready",
    *(EKSCTL_GROUP, MANAGED_GROUP, "alpha.eksctl.io/instance-id", "k8s.amazonaws.com/eniConfig", "lifecycle"),
    *("topology.ebs.csi.aws.com/zone", "topology.k8s.aws/zone-id"),
    *("cloud.google.com/gke-nodepool", "topology.gke.io/zone"),
    *("agentpool", "kubernetes.azure.com/agentpool", "topology.disk.csi.azure.com/zone"),
)


def are_similar(settings: Settings, a: Node, b: Node) -> bool:
    if keys := settings.words("balancing-label"):
        return all(key in a.labels and a.labels[key] == b.labels.get(key) for key in keys)
    ignored = {*_IGNORED, *settings.words("balancing-ignore-label")}
    memory, allocatable = settings.number("memory-difference-ratio", 0.015), "max-allocatable-difference-ratio"
    return (
        _without(a.labels, ignored) == _without(b.labels, ignored)
        and _are_close(a.capacity, b.capacity, usual=0, memory=memory)
        and _are_close(a.allocatable, b.allocatable, *[settings.number(allocatable, 0.05)] * 2)
    )


def share_out(groups: Sequence[NodeGroup], nodes: int) -> Counter[NodeGroup]:
    """One by one, each to the smallest group that is below its maximum."""
    added: Counter[NodeGroup] = Counter()
    for _ in range(nodes):
        roomy = [group for group in groups if group.max_size is None or group.size + added[group] < group.max_size]
        if roomy:
            added[min(roomy, key=lambda group: group.size + added[group])] += 1
    return added


def _without(labels: Labels, ignored: set[str]) -> Labels:
    return {key: value for key, value in labels.items() if key not in ignored}


def _are_close(a: ResourceList, b: ResourceList, usual: float, memory: float) -> bool:
    """The last two are how far amounts may differ, as a share of the larger."""
    return a.keys() == b.keys() and all(
        abs(a[name] - b[name]) <= max(a[name], b[name]) * (memory if name == "memory" else usual) for name in a
    )
