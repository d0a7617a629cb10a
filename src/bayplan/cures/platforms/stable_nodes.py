"""Which nodes no autoscaler removes, and how a pod can ask for them."""

from collections.abc import Iterator

from bayplan.cluster.pods import PodClass
from bayplan.findings.context import Context
from bayplan.kube.node import HOSTNAME, NODE_GROUP, ZONE, Node
from bayplan.kube.selectors import Requirement
from bayplan.kube.well_known import POOL_LABELS
from bayplan.platforms.autoscalers.groups import managed_groups
from bayplan.platforms.autoscalers.karpenter.pools import node_pools
from bayplan.platforms.autoscalers.settings import find_settings

_KARPENTER = "karpenter.sh/nodepool"


def stable_nodes(context: Context, classes: list[PodClass]) -> Requirement | None:
    """It holds for no node that may go, and for some that stay and have room for these pods."""
    cluster, elastic = context.cluster, _elastic(context)
    cycles = [cycle for cls in classes if (cycle := context.cycle(cls))]
    stable = [node for node in cluster.nodes.all() if node.name not in elastic]
    usable = [node for node in stable if any(cycle.feasible[cluster.nodes.rows[node.name]] for cycle in cycles)]
    if not usable:
        return None
    going = [node for node in cluster.nodes.all() if node.name in elastic]
    for wish in _wishes(usable):
        if not any(wish.accepts(node.labels.get(wish.key)) for node in going):
            return wish
    return None


def _elastic(context: Context) -> set[str]:
    cluster, names = context.cluster, set[str]()
    if settings := find_settings(cluster):
        for group in managed_groups(cluster, context.hooks, settings)[0]:
            if group.min_size is None or group.min_size != group.max_size:
                names.update(node.name for node in group.nodes)
    for pool in node_pools(cluster):
        if not pool.is_static:
            names.update(node.name for node in pool.group(cluster).nodes)
    return names


def _wishes(usable: list[Node]) -> Iterator[Requirement]:
    """A pool's label if there is one, since others may tell the nodes apart only by chance; bayplan's own last."""
    incidental = (HOSTNAME, ZONE, NODE_GROUP)
    own = sorted({key for node in usable for key in node.labels if key not in incidental and not _is_well_known(key)})
    if all(_KARPENTER not in node.labels for node in usable):
        yield Requirement(_KARPENTER, "DoesNotExist")
    for key in dict.fromkeys([*(key for key in POOL_LABELS if key != NODE_GROUP), *own, NODE_GROUP]):
        if values := sorted({node.labels[key] for node in usable if key in node.labels}):
            yield Requirement(key, "In", tuple(values))


def _is_well_known(key: str) -> bool:
    """Such as the instance type or the image: they describe a machine, and not what it is for."""
    domain = key.rpartition("/")[0]
    return domain.endswith(("kubernetes.io", "k8s.io", "amazonaws.com", "k8s.aws", "aws.com")) and "role" not in domain
