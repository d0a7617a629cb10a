"""Karpenter's NodePools (v1 and v1beta1) and node classes."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import msgspec

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.meta import Labels, Model, ObjectMeta
from bayplan.kube.node import Node
from bayplan.kube.quantity import Quantity, ResourceList
from bayplan.kube.selectors import Requirement
from bayplan.kube.taints import Taint
from bayplan.platforms.fields import decode_at

NAME = "Karpenter"
KIND = "NodePool.karpenter.sh"
POOL_LABEL = "karpenter.sh/nodepool"
_CLASS_KIND = "EC2NodeClass.karpenter.k8s.aws"


class _Requirement(Model, frozen=True):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte"]
    values: tuple[str, ...] = ()


class Kubelet(Model, frozen=True):
    max_pods: int | None = None
    kube_reserved: ResourceList = {}
    system_reserved: ResourceList = {}


class _ClassRef(Model, frozen=True):
    kind: str = ""
    name: str = ""


class _ClaimSpec(Model, frozen=True):
    requirements: tuple[_Requirement, ...] = ()
    taints: tuple[Taint, ...] = ()
    node_class_ref: _ClassRef = _ClassRef()
    termination_grace_period: str = ""
    kubelet: Kubelet | None = None  # v1beta1; v1 has it in the node class


class _NodeClaimTemplate(Model, frozen=True):
    metadata: ObjectMeta = ObjectMeta()
    spec: _ClaimSpec = _ClaimSpec()


class _Budget(Model, frozen=True):
    nodes: str | int = "10%"
    schedule: str = ""
    reasons: tuple[str, ...] = ()


class Disruption(Model, frozen=True):
    consolidation_policy: Literal["WhenEmpty", "WhenEmptyOrUnderutilized", "WhenUnderutilized"] = "WhenUnderutilized"
    consolidate_after: str = ""
    budgets: tuple[_Budget, ...] = ()

    def forbids(self, reason: Literal["Empty", "Underutilized"]) -> str:
        """The setting that stops this kind of consolidation for good; empty if there is none."""
        if self.consolidate_after == "Never":
            return "consolidateAfter: Never"
        if reason == "Underutilized" and self.consolidation_policy == "WhenEmpty":
            return "consolidationPolicy: WhenEmpty"
        always = (b for b in self.budgets if not b.schedule and (not b.reasons or reason in b.reasons))
        return "a disruption budget of 0 nodes" if any(b.nodes in (0, "0", "0%") for b in always) else ""


class _Spec(Model, frozen=True):
    template: _NodeClaimTemplate = _NodeClaimTemplate()
    limits: ResourceList = {}
    weight: int = 0
    replicas: int | None = None
    disruption: Disruption = Disruption()


class _Disk(Model, frozen=True):
    volume_size: Quantity | None = None


class _Mapping(Model, frozen=True):
    ebs: _Disk = _Disk()


class _ClassSpec(Model, frozen=True):
    kubelet: Kubelet = Kubelet()
    block_device_mappings: tuple[_Mapping, ...] = ()


class _Subnet(Model, frozen=True):
    zone: str = ""
    zone_id: str = msgspec.field(default="", name="zoneID")


class _ClassStatus(Model, frozen=True):
    subnets: tuple[_Subnet, ...] = ()


class NodeClass(Model, frozen=True):
    spec: _ClassSpec = _ClassSpec()
    status: _ClassStatus = _ClassStatus()


class NodePool(NamedTuple):
    name: str
    document: Document | None = None  # None when only its nodes are in the input
    spec: _Spec = _Spec()
    requirements: tuple[Requirement, ...] = ()

    @property
    def ref(self) -> str:
        return f"nodepool/{self.name}"

    @property
    def labels(self) -> Labels:
        return self.spec.template.metadata.labels | {POOL_LABEL: self.name}

    @property
    def on_ec2(self) -> bool:
        """EKS Auto Mode calls its own kind NodeClass."""
        kind = self.spec.template.spec.node_class_ref.kind
        return self.document is not None and kind in ("", "EC2NodeClass", "NodeClass")

    def members(self, cluster: Cluster) -> list[Node]:
        label, nodes = cluster.nodes.label(POOL_LABEL), cluster.nodes
        rows = (nodes.present & (label.codes == label.code_of.get(self.name, -1))).nonzero()[0]
        return [nodes[row] for row in rows.tolist()]

    def node_class(self, cluster: Cluster) -> NodeClass:
        name = self.spec.template.spec.node_class_ref.name
        return cluster.objects.derived(_CLASS_KIND, _read_classes).get(name, NodeClass())


def has_karpenter(cluster: Cluster) -> bool:
    return bool(node_pools(cluster))


def node_pools(cluster: Cluster) -> list[NodePool]:
    """In the order that Karpenter tries them. An input with no NodePool may still show them by their nodes."""
    if pools := cluster.objects.derived(KIND, _read_pools):
        return pools
    label = cluster.nodes.label(POOL_LABEL)
    names = (label.values[code] for code in set(label.codes[cluster.nodes.present].tolist()))
    return [NodePool(name) for name in sorted(filter(None, names))]


def _read_pools(documents: Iterable[Document]) -> list[NodePool]:
    return sorted(map(_read_pool, documents), key=lambda pool: (-pool.spec.weight, pool.name))


def _read_pool(document: Document) -> NodePool:
    spec = decode_at(document, "spec", _Spec)
    written = enumerate(spec.template.spec.requirements)
    return NodePool(document.name, document, spec, tuple(_requirement(document, *each) for each in written))


def _requirement(document: Document, index: int, written: _Requirement) -> Requirement:
    key, operator, values = written.key, written.operator, written.values
    if operator in ("In", "NotIn", "Exists", "DoesNotExist"):
        return Requirement(key, operator, values)
    if len(values) != 1 or not (values[0].isascii() and values[0].isdigit() and len(values[0]) < 19):
        field = ("spec", "template", "spec", "requirements", index, "values")
        raise document.error(f"{operator} needs exactly one whole number", field)
    bound = int(values[0]) + {"Gte": -1, "Lte": 1}.get(operator, 0)
    return Requirement(key, "Gt" if operator.startswith("G") else "Lt", (str(bound),))


def _read_classes(documents: Iterable[Document]) -> dict[str, NodeClass]:
    return {document.name: document.decode(NodeClass) for document in documents}
