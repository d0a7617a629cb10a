"""A cluster's NodePools: their node classes, and the group of nodes that each owns."""

from collections.abc import Iterable
from typing import NamedTuple

from bayplan.cluster.memory import Slot
from bayplan.cluster.state import Cluster
from bayplan.kube import snapshot
from bayplan.kube.document import Document, Origin
from bayplan.kube.meta import Labels
from bayplan.kube.node import Node
from bayplan.kube.selectors import Requirement, equal_to
from bayplan.platforms.autoscalers.karpenter import api
from bayplan.platforms.autoscalers.karpenter.api import AUTO_CLASS, EC2_CLASS, POOL, POOL_LABEL, NodeClass, PoolSpec
from bayplan.platforms.autoscalers.karpenter.claims import claim_of
from bayplan.platforms.fields import decode_at
from bayplan.simulation.node_groups import NodeGroup

REQUIREMENTS = ("spec", "template", "spec", "requirements")
_LISTED: Slot[frozenset[str]] = Slot()  # the kinds of which the input shows all, so that a missing object is missing
_AUTO_LABELS = "eks.amazonaws.com/instance-"


class NodePool(NamedTuple):
    name: str
    document: Document | None = None  # None when only its nodes are in the input
    spec: PoolSpec = PoolSpec()
    requirements: tuple[Requirement, ...] = ()  # in the order of the document

    @property
    def ref(self) -> str:
        return f"nodepool/{self.name}"

    @property
    def template(self) -> api.ClaimSpec:
        return self.spec.template.spec

    @property
    def labels(self) -> Labels:
        return self.spec.template.metadata.labels | {POOL_LABEL: self.name}

    @property
    def is_static(self) -> bool:
        return self.spec.replicas is not None

    @property
    def class_kind(self) -> str:
        """Empty for a pool on another cloud. A sketch may leave the kind out."""
        kind = self.template.node_class_ref.kind
        if kind == "NodeClass" or (not kind and any(each.key.startswith(_AUTO_LABELS) for each in self.requirements)):
            return AUTO_CLASS
        return EC2_CLASS if self.document and kind in ("", "EC2NodeClass") else ""

    def class_document(self, cluster: Cluster) -> Document | None:
        documents = cluster.objects.all(self.class_kind)
        return next((each for each in documents if each.name == self.template.node_class_ref.name), None)

    def node_class(self, cluster: Cluster) -> NodeClass:
        classes = cluster.objects.derived(self.class_kind, _read_classes)
        return classes.get(self.template.node_class_ref.name, NodeClass())

    def group(self, cluster: Cluster) -> NodeGroup:
        nodes = cluster.nodes
        owned = nodes.matching(equal_to({POOL_LABEL: self.name})).nonzero()[0].tolist()
        limit = self.spec.limits.get("nodes")
        most = None if limit is None else limit // 1000
        origin = Origin(self.document, ("spec", "limits", "nodes"))
        return NodeGroup(self.name, [nodes[row] for row in owned], None, self.spec.replicas or 0, most, origin)


def is_leaving(cluster: Cluster, node: Node) -> bool:
    """Karpenter no longer counts such a node towards its pool's limits or replicas."""
    claim = claim_of(cluster, node)
    deleted = node.metadata.deletion_timestamp or (claim and claim.metadata.deletion_timestamp)
    return bool(deleted) or api.DISRUPTED in node.spec.taints


def staying(cluster: Cluster, pool: NodePool) -> list[Node]:
    return [node for node in pool.group(cluster).nodes if not is_leaving(cluster, node)]


def has_karpenter(cluster: Cluster) -> bool:
    return bool(node_pools(cluster))


def node_pools(cluster: Cluster) -> list[NodePool]:
    """In the order that Karpenter tries them. An input with no NodePool may still show them by their nodes."""
    pools = cluster.objects.derived(POOL, _read_pools)
    if pools or is_listed(cluster, POOL):
        return pools
    label = cluster.nodes.label(POOL_LABEL)
    names = (label.values[code] for code in set(label.codes[label.present & cluster.nodes.present].tolist()))
    return [NodePool(name) for name in sorted(filter(None, names))]


def note_listed_kinds(cluster: Cluster) -> None:
    """Once, before any step deletes an object. What a step has applied says nothing of what else there is."""
    if _LISTED not in cluster.platform_state:
        documents = (each for kind in (POOL, EC2_CLASS, AUTO_CLASS) for each in cluster.objects.all(kind))
        listed = {document.kind for document in documents if document.id not in cluster.last_applied}
        if cluster.objects.has(snapshot.KIND) and POOL in listed and EC2_CLASS not in cluster.unread:
            listed.add(EC2_CLASS)
        cluster.platform_state[_LISTED] = frozenset(listed)


def note_deleted(cluster: Cluster, kind: str) -> None:
    cluster.platform_state[_LISTED] = cluster.platform_state.get(_LISTED, frozenset()) | {kind}


def is_listed(cluster: Cluster, kind: str) -> bool:
    return kind in cluster.platform_state.get(_LISTED, frozenset())


def read_pool(document: Document) -> NodePool:
    spec = decode_at(document, "spec", PoolSpec)
    written = enumerate(spec.template.spec.requirements)
    return NodePool(document.name, document, spec, tuple(_requirement(document, *each) for each in written))


def _read_pools(documents: Iterable[Document]) -> list[NodePool]:
    return sorted(map(read_pool, documents), key=lambda pool: (-pool.spec.weight, pool.name))


def _requirement(document: Document, index: int, written: api.PoolRequirement) -> Requirement:
    key, operator, values = written.key, written.operator, written.values
    if operator in ("In", "NotIn", "Exists", "DoesNotExist"):
        return Requirement(key, operator, values)
    if len(values) != 1 or not (values[0].isascii() and values[0].isdigit() and len(values[0]) < 19):
        raise document.error(f"{operator} needs exactly one whole number", (*REQUIREMENTS, index, "values"))
    bound = int(values[0]) + {"Gte": -1, "Lte": 1}.get(operator, 0)
    return Requirement(key, "Gt" if operator.startswith("G") else "Lt", (str(bound),))


def _read_classes(documents: Iterable[Document]) -> dict[str, NodeClass]:
    return {document.name: document.decode(NodeClass) for document in documents}
