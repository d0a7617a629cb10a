"""NodeClaims: which node is whose, and the nodes that are still on their way."""

from collections.abc import Callable, Iterable

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.meta import Json
from bayplan.kube.node import HOSTNAME, Node
from bayplan.kube.taints import Taint
from bayplan.kube.well_known import is_transient
from bayplan.platforms.autoscalers.karpenter.api import CLAIM, DISRUPTED, INITIALIZED, POOL_LABEL, REGISTERED, NodeClaim
from bayplan.simulation.observed import latest_timestamp, unix_time

_SECONDS_TO_START = 20 * 60  # 5 minutes to launch, and 15 to register


def claim_of(cluster: Cluster, node: Node) -> NodeClaim | None:
    claims = cluster.objects.derived(CLAIM, _by_node)
    return claims.get(node.name) or claims.get(node.spec.provider_id)


def _by_node(documents: Iterable[Document]) -> dict[str, NodeClaim]:
    """Only by name where the claim gives one, since a copy of a node keeps its provider's ID."""
    claims = [document.decode(NodeClaim) for document in documents]
    return {each.status.node_name or each.status.provider_id or each.metadata.name: each for each in claims}


def is_initialised(node: Node) -> bool:
    """A hand-written node has neither label."""
    return INITIALIZED in node.labels or REGISTERED not in node.labels


def with_starting_nodes(documents: list[Document], note: Callable[[str, str], None]) -> list[Document]:
    """Karpenter counts on a launched claim's node, so the plan has it as it will be once it has started."""
    claims = {each: each.decode(NodeClaim) for each in documents if each.kind == CLAIM}
    for claim in claims.values():
        if claim.has("Drifted") and (pool := claim.metadata.labels.get(POOL_LABEL)):
            note(f"nodepool/{pool}", "some of its nodes have drifted already, and may be replaced whatever the change")
    starting = {each: claim for each, claim in claims.items() if _is_starting(claim)}
    if not starting:
        return documents
    nodes = {each.view(Node).name: each for each in documents if each.kind == "Node"}
    by_id = {each.view(Node).spec.provider_id or None: each for each in nodes.values()}
    now = latest_timestamp([each.view(Node) for each in nodes.values()], [d for d in documents if d.kind == "Pod"])
    started = []
    for document, claim in starting.items():
        created = claim.metadata.creation_timestamp
        if created and now - unix_time(created) > _SECONDS_TO_START:
            continue
        node = nodes.get(claim.status.node_name) or by_id.get(claim.status.provider_id)
        if node:
            started.append(_started(node, claim))
        elif not claim.has("Registered") and document.data["status"].get("allocatable"):
            started.append(_node_of(document, claim))
        else:
            continue
        note(f"nodeclaim/{document.name}", "estimate: its node is still starting, and is taken to become ready")
    return [*documents, *started]


def _is_starting(claim: NodeClaim) -> bool:
    return claim.has("Launched") and not claim.has("Initialized") and not claim.metadata.deletion_timestamp


def _node_of(document: Document, claim: NodeClaim) -> Document:
    name, status = claim.status.node_name or document.name, document.data["status"]
    data: Json = {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": claim.metadata.labels | {HOSTNAME: name}},
        "spec": {"providerID": claim.status.provider_id, "taints": _written(claim.spec.taints)},
        "status": {"capacity": status.get("capacity") or {}, "allocatable": status["allocatable"]},
    }
    return Document.of(data, document.source)


def _started(document: Document, claim: NodeClaim) -> Document:
    node, data = document.view(Node), document.data
    lasting = [t for t in node.spec.taints if t == DISRUPTED or not (is_transient(t) or t in claim.spec.startup_taints)]
    changed = {
        "metadata": data["metadata"] | {"labels": node.labels | {INITIALIZED: "true"}},
        "spec": (data.get("spec") or {}) | {"taints": _written(lasting)},
        "status": (data.get("status") or {}) | {"conditions": []},
    }
    return Document.of(data | changed, document.source)


def _written(taints: Iterable[Taint]) -> list[Json]:
    return [{"key": taint.key, "value": taint.value, "effect": taint.effect} for taint in taints]
