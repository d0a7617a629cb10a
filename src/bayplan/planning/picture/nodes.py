"""The picture's nodes and their gauges."""

from collections.abc import Iterator, Sequence

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.kube.node import Node
from bayplan.planning.stages import Stage
from bayplan.planning.summary import PoolOf
from bayplan.platforms.eks.allocator import NO_ADDRESS, needs_address
from bayplan.platforms.eks.ledger import ledger_of
from bayplan.results.picture import NOWHERE, Berth, Load

UNLISTED = "unlisted nodes"


class NodeIndex:
    """Every node of any stage. Its number is its row, which is never reused; unlisted nodes follow."""

    def __init__(self, stages: Sequence[Stage], pool_of: PoolOf) -> None:
        self.berths = [_berth(node, pool_of) for node in stages[-1].cluster.nodes.by_row]
        names = sorted({pod.node for stage in stages for pod in stage.cluster.pods if pod.row < 0 and pod.node})
        self._unlisted = {name: number for number, name in enumerate(names, len(self.berths))}
        self.berths += [Berth(name=name, pool=UNLISTED, unlisted=True) for name in names]
        self._loads: dict[int, Load] = {}

    def of(self, pod: Pod) -> int:
        if not pod.node:
            return NOWHERE
        return pod.row if pod.row >= 0 else self._unlisted[pod.node]

    def advance(self, cluster: Cluster) -> tuple[list[Load], list[int]]:
        """The loads that differ from those of the last call, and the nodes that have gone since."""
        before = self._loads
        self._loads = now = {load.node: load for load in _loads(cluster)}
        now |= {number: Load(node=number) for number in self._unlisted.values()}
        return [load for node, load in now.items() if load != before.get(node)], sorted(before.keys() - now.keys())


def _berth(node: Node, pool_of: PoolOf) -> Berth:
    return Berth(name=node.name, pool=pool_of(node), zone=node.zone, instance_type=node.instance_type)


def _loads(cluster: Cluster) -> Iterator[Load]:
    nodes, addresses = cluster.nodes, _addresses(cluster)
    cpu, memory, pods = (
        list(zip(cluster.requested(resource).tolist(), nodes.allocatable(resource).tolist(), strict=True))
        for resource in ("cpu", "memory", "pods")
    )
    for row in nodes.rows.values():
        node = nodes[row]
        yield Load(
            node=row,
            cpu=cpu[row],
            memory=memory[row],
            pods=pods[row],
            addresses=addresses.get(row),
            extended=tuple(_extended(cluster, row)),
            cordoned=node.spec.unschedulable,
            readiness=node.readiness,
            taints=tuple(map(str, node.spec.taints)),
            labels=tuple(f"{key}={value}" for key, value in sorted(node.labels.items())),
        )


def _extended(cluster: Cluster, row: int) -> Iterator[tuple[str, int, int]]:
    """GPUs always. Nodes advertise many other resources that no pod asks for."""
    for resource, amount in sorted(cluster.nodes[row].allocatable.items()):
        if "/" in resource and amount and ("gpu" in resource or cluster.requested(resource).any()):
            yield resource, cluster.requested(resource).item(row), cluster.nodes.allocatable(resource).item(row)


def _addresses(cluster: Cluster) -> dict[int, tuple[int, int]]:
    """Held and available, for the rows whose network sets a limit."""
    ledger = ledger_of(cluster)
    if ledger is None:
        return {}
    return {
        row: (sum(needs_address(pod) and pod.cannot_start != NO_ADDRESS for pod in cluster.pods.on(row)), limit)
        for row, account in ledger.accounts.items()
        if (limit := account.supply.addresses.count) is not None
    }
