"""The pod address duty in a plan: nodes advertise, and new pods ask, as they would under the controller."""

import dataclasses
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from bayplan.cluster.memory import Slot
from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.controllers.manager import Manager
from bayplan.controllers.pod_defaults import each_container, fill_resources
from bayplan.kube.document import Document
from bayplan.kube.node import Node
from bayplan.kube.pod import Container, PodSpec, Resources
from bayplan.kube.quantity import Quantity, ResourceList
from bayplan.kube.resources import pod_requests
from bayplan.platforms.aws import addresses, cni, instances
from bayplan.platforms.aws.labels import POD_IP
from bayplan.platforms.eks.network import Network
from bayplan.platforms.pod_ip import rules
from bayplan.platforms.pod_ip.presence import Presence, find_presence, opted_in, shows_signs
from bayplan.platforms.pod_ip.rules import Share
from bayplan.simulation.run import Run

_PRESENCE: Slot[Presence] = Slot()
_ADVERTISED: Slot[tuple[Manager | None, list[Node]]] = Slot()  # what the last advertisement was based on
_ONE = {POD_IP: Quantity(1000)}


class PodIp:
    def is_present(self, cluster: Cluster) -> bool:
        return _PRESENCE in cluster.platform_state or shows_signs(cluster)

    def cluster_changed(self, run: Run) -> None:
        cluster = run.cluster
        manager, before = run.memos.get(_ADVERTISED, (None, []))
        if manager is not run.manager:  # which is made anew whenever objects change
            cluster.platform_state[_PRESENCE], before = find_presence(cluster, _presence(cluster)), []
        nodes = cluster.nodes.by_row
        _advertise(cluster, [row for row, node in enumerate(nodes) if row >= len(before) or before[row] is not node])
        run.memos[_ADVERTISED] = (run.manager, cluster.nodes.by_row)

    def pods_changed(self, run: Run, bound: list[Pod], gone: list[Pod]) -> None:
        rows = (pod.row for pod in bound + gone if pod.node and pod.row >= 0)
        _advertise(run.cluster, dict.fromkeys(rows))

    def reconcile(self, run: Run) -> bool:
        """While retiring, what each node offers depends on the pods that wait anywhere."""
        cluster = run.cluster
        return _presence(cluster).mode == "retire" and _advertise(cluster, cluster.nodes.rows.values())

    def finish_node(self, cluster: Cluster, group: Document, node: Node) -> Node:
        """So that an autoscaler which was told of the resource counts on it."""
        if not _presence(cluster).injects:
            return node
        settings, types = cni.cluster_settings(cluster), instances.catalog(cluster.objects)
        count = addresses.pod_addresses(node, settings, types=types).count if settings else None
        return _offering(node, rules.to_advertise(node, count, Share()))

    def mutate(self, cluster: Cluster, cls: PodClass) -> PodClass:
        presence, spec = _presence(cluster), cls.spec
        if cluster.objects.get("Namespace", f"namespace/{cls.namespace}") or presence.mode != "on":
            spec = _as_written(cluster, cls)
        wanted = cls.namespace in opted_in(cluster) and not rules.is_exempt(cls.namespace, presence.own_namespace)
        if presence.injects and wanted and rules.needs_request(spec, pod_requests(spec), cls.labels, cls.annotations):
            first, *others = spec.containers
            spec = replace(spec, containers=(fill_resources(first, Resources(_ONE, _ONE)), *others))
        return cls if spec is cls.spec else dataclasses.replace(cls, spec=spec)


def _presence(cluster: Cluster) -> Presence:
    return cluster.platform_state.get(_PRESENCE, Presence())


def _advertise(cluster: Cluster, rows: Iterable[int]) -> bool:
    """Returns whether any of these nodes changed."""
    mode, nodes = _presence(cluster).mode, cluster.nodes
    present = [row for row in rows if nodes.present[row]]
    if mode not in ("on", "retire") or not present:
        return False
    amounts = _counts(cluster, present) if mode == "on" else _retiring(cluster, present)
    changed = [_offering(nodes[row], n) for row, n in amounts.items() if n != rules.advertised(nodes[row])]
    if changed:
        cluster.put_nodes(changed)
    return bool(changed)


def _counts(cluster: Cluster, rows: list[int]) -> Mapping[int, int | None]:
    network, amounts = Network.of(cluster), {}
    for row, supply in zip(rows, network.supplies(cluster, rows), strict=True):
        node = cluster.nodes[row]
        if network.settings or rules.advertised(node) is None:  # without aws-node, the input's figure is the best
            count = supply.addresses.count if supply.from_vpc else None
            amounts[row] = rules.to_advertise(node, count, _bound(cluster, row))
    return amounts


def _retiring(cluster: Cluster, rows: list[int]) -> Mapping[int, int | None]:
    awaited = any(POD_IP in pod.cls.requests for pod in cluster.pods.unbound.values())
    return {row: rules.while_retiring(cluster.nodes[row], _bound(cluster, row), awaited=awaited) for row in rows}


def _bound(cluster: Cluster, row: int) -> Share:
    return rules.total(rules.share_of(pod.cls.spec, pod.cls.requests) for pod in cluster.pods.on(row) if pod.node)


def _offering(node: Node, amount: int | None) -> Node:
    offer = {} if amount is None else {POD_IP: Quantity(amount * 1000)}
    status = replace(
        node.status, capacity=_without(node.status.capacity), allocatable=_without(node.allocatable) | offer
    )
    return replace(node, status=status)


def _as_written(cluster: Cluster, cls: PodClass) -> PodSpec:
    """New pods inherit what live ones carry beyond their template. This request is not to be guessed at."""
    workload = cluster.workloads[cls.owner]
    if POD_IP not in cls.requests or POD_IP in pod_requests(workload.spec.template.spec) or not workload.extras:
        return cls.spec

    def plain(container: Container) -> Container:
        own = container.resources
        return replace(container, resources=Resources(_without(own.requests), _without(own.limits)))

    return each_container(cls.spec, plain)


def _without(resources: ResourceList) -> dict[str, Quantity]:
    return {name: amount for name, amount in resources.items() if name != POD_IP}
