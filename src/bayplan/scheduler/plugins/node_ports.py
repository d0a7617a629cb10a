"""NodePorts: a host port has one holder on each node."""

from collections.abc import Iterator

from bayplan.cluster.nodes import Ints, dense
from bayplan.cluster.pods import ANY_ADDRESS, HostPort, Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.kube.scheduler_config import PluginArgs
from bayplan.scheduler.framework import Check, Limit, name_owners, name_pods
from bayplan.scheduler.kernel.rules import NodeLimit


class FreeHostPort(Limit):
    reason = "node(s) didn't have free ports for the requested pod ports"

    def __init__(self, cluster: Cluster, cls: PodClass, port: HostPort) -> None:
        self._cluster, self.port, self.key = cluster, port, port
        self.field = _field_of(cls, port)
        self._holders = dense({}, len(cluster.nodes))
        for held, counts in cluster.pods.port_holders(port.port, port.protocol):
            if clash(port, held):
                self._holders += dense(counts, len(cluster.nodes))
        self.ok = self._holders == 0

    def placed(self, row: int) -> bool:
        self._holders[row] += 1
        self.ok[row] = False
        return True

    def for_kernel(self) -> NodeLimit:
        return NodeLimit(1 - self._holders, 1)

    def slack(self) -> Ints:
        return -self._holders

    def load(self, other: PodClass) -> int:
        return sum(clash(self.port, held) for held in other.host_ports)

    def explain(self, row: int) -> str:
        return f"host port {self.port} is held by {name_pods(self.holders([row]))}"

    def summary(self, rows: Ints) -> str:
        if len(rows) == 1:
            return self.explain(int(rows[0]))
        return f"host port {self.port} is held by {name_owners(self.holders(rows.tolist()))}"

    def holders(self, rows: list[int]) -> list[Pod]:
        return [pod for row in rows for pod in self._cluster.pods.on(row) if self.load(pod.cls)]


def checks(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Iterator[Check]:
    return (FreeHostPort(cluster, cls, port) for port in cls.host_ports)


def clash(a: HostPort, b: HostPort) -> bool:
    return a[:2] == b[:2] and (a.address == b.address or ANY_ADDRESS in (a.address, b.address))


def _field_of(cls: PodClass, port: HostPort) -> tuple[str | int, ...]:
    for index, container in enumerate(cls.spec.containers):
        for position, written in enumerate(container.ports):
            if written.host_port == port.port:
                return ("containers", index, "ports", position, "hostPort")
    return ("initContainers",)
