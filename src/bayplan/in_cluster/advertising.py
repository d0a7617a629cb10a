"""The pod address duty, on the nodes' side: each advertises how many addresses it has for pods that ask."""

from abc import abstractmethod
from collections.abc import Iterable

from bayplan.controllers.daemon_set import placement
from bayplan.in_cluster import records
from bayplan.in_cluster.caches import ENI_CONFIGS, current_since, documents
from bayplan.in_cluster.duty import Context, Duty
from bayplan.in_cluster.records import NodeRecord, PodRecord
from bayplan.in_cluster.work_queue import Key
from bayplan.in_cluster.writer import Subject
from bayplan.kube.node import Node
from bayplan.live.client import Resource
from bayplan.platforms.aws.addresses import Addresses, is_served, pod_addresses
from bayplan.platforms.aws.cni import AWS_NODE, cluster_settings
from bayplan.platforms.aws.instances import with_unsized
from bayplan.platforms.aws.labels import POD_IP
from bayplan.platforms.pod_ip import rules
from bayplan.platforms.pod_ip.rules import Share


class _NodeResource(Duty):
    workers = 4

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._nodes, self._pods = context.caches.nodes, context.caches.pods
        self._nodes.listeners.append(self._node_changed)
        self._pods.listeners.append(self._pod_changed)

    def everything(self) -> Iterable[Key]:
        return [each.key for each in self._nodes.all()]

    def reconcile(self, key: Key) -> None:
        record = self._nodes.get(key)
        if record is None:
            return
        if current_since(self._pods) is None:  # an old view may lack pods, and so lead to too low a figure
            self.queue.add_after(key, 1)
            return
        amount = self._amount(record, rules.total(pod.share for pod in self._pods.where(records.node_of, key[1])))
        status, milli = record.node.status, None if amount is None else amount * 1000
        if status.capacity.get(POD_IP) != milli or status.allocatable.get(POD_IP) != milli:
            # The kubelet would copy capacity to allocatable, but only at its next update.
            value = {POD_IP: None if amount is None else str(amount)}
            patch = {"metadata": {"uid": record.uid}, "status": {"capacity": value, "allocatable": value}}
            if written := self.writer.patch(self._nodes.resource, key, patch, "status"):
                self._nodes.advance(records.read_node(written))

    @abstractmethod
    def _amount(self, record: NodeRecord, bound: Share) -> int | None:
        """What the node should advertise; None for nothing at all."""

    def _node_changed(self, old: NodeRecord | None, new: NodeRecord | None) -> None:
        if new and not (old and old.node == new.node):
            self.look_at([new.key], urgent=True)

    def _pod_changed(self, old: PodRecord | None, new: PodRecord | None) -> None:
        if not (old and new and (old.node, old.share) == (new.node, new.share)):
            self.look_at(("", pod.node) for pod in (old, new) if pod and pod.node)


class Advertising(_NodeResource):
    name = "pod-ip"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        caches = context.caches
        self._aws_node = caches.system_object(Resource.of("DaemonSet"), "DaemonSet", "aws-node")
        self._config_map = caches.system_object(Resource("v1", "configmaps"), "ConfigMap", "amazon-vpc-cni")
        self._eni_configs = caches.custom(ENI_CONFIGS, "ENIConfig")
        self._cni = (self._aws_node, self._config_map, self._eni_configs)
        for cache in self._cni:
            cache.listeners.append(lambda _old, _new: self._cni_changed())
        self._seen: object = None

    def _amount(self, record: NodeRecord, bound: Share) -> int:
        addresses = self._addresses(record.node)
        if addresses.fault:
            subject = Subject("v1", "Node", record.key, record.uid)
            self.writer.event(subject, "NoPodAddresses", f"It offers no more {POD_IP}: {addresses.fault}.")
        return rules.to_advertise(record.node, addresses.count, bound)

    def _addresses(self, node: Node) -> Addresses:
        cluster = records.cluster_of(documents(self._aws_node, self._config_map))
        cluster.put_nodes([node])
        settings = cluster_settings(cluster)
        if settings is None or not placement(cluster, cluster.workloads[AWS_NODE]).may_stay[0]:
            return Addresses(None)
        doubts = [reason for _, reason in cluster.not_modelled]
        names = {each.key[1] for each in self._eni_configs.all()} if self._eni_configs.installed else None
        addresses = pod_addresses(node, settings, names)
        if is_served(node) and node.instance_type not in with_unsized():
            doubts.append(f"the instance type {node.instance_type!r} is unknown, so its pod count stands in")
        for doubt in doubts:
            subject = Subject("v1", "Node", ("", node.name), node.metadata.uid)
            self.writer.event(subject, "PodAddressesUncertain", f"Its {POD_IP} may be wrong. aws-node: {doubt}.")
        return addresses

    def _cni_changed(self) -> None:
        """aws-node's status changes with every node that comes or goes, and is no reason to look at them all."""
        seen = [(each.ref, each.data.get("spec"), each.data.get("data")) for each in documents(*self._cni)]
        if seen != self._seen:
            self._seen = seen
            self.look_at(self.everything())


class Retiring(_NodeResource):
    """Takes the resource away without leaving a pod that asks for it with nowhere to go."""

    name = "pod-ip-retire"

    def _amount(self, record: NodeRecord, bound: Share) -> int | None:
        return rules.while_retiring(record.node, bound, awaited=self._pods.count(_awaits, True) > 0)

    def _pod_changed(self, old: PodRecord | None, new: PodRecord | None) -> None:
        super()._pod_changed(old, new)
        was, now = (bool(pod and _awaits(pod)) for pod in (old, new))
        if was != now and self._pods.count(_awaits, True) <= 1:  # the first came, or the last went
            self.look_at(self.everything())


def _awaits(pod: PodRecord) -> bool | None:
    return (not pod.node and pod.share.requested > 0) or None
