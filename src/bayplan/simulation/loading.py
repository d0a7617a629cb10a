"""From input documents to a cluster, exactly as given."""

from collections.abc import Iterable, Sequence

from bayplan.cluster.state import Cluster
from bayplan.cluster.storage import UNKNOWN_VOLUME, claim_refs
from bayplan.controllers import node_lifecycle, object_quota
from bayplan.kube import snapshot
from bayplan.kube.change import Change
from bayplan.kube.document import Document
from bayplan.kube.kinds import WORKLOAD_KINDS, ObjectId, Refs, referenced
from bayplan.kube.node import Node, NodeGroupObject
from bayplan.kube.pod import PodObject
from bayplan.scheduler.plugins.node_volume_limits import ATTACH_LIMITS
from bayplan.simulation import limits, listing, node_groups, operator_adoption, partial, resizing, static_pods
from bayplan.simulation.hooks import AttachLimiter, Expander, Hooks
from bayplan.simulation.observed import is_finished, latest_timestamp
from bayplan.simulation.operators import OPERATORS, KindTeacher, Operator
from bayplan.simulation.ownership import Families

# Kinds that dumps often leave out, and whose absence would otherwise make pods fail.
_OFTEN_LEFT_OUT = ("PriorityClass", "RuntimeClass", "StorageClass", "PersistentVolumeClaim", "PodDisruptionBudget")


def load(documents: Iterable[Document], hooks: Hooks, changes: Sequence[Change] = ()) -> Cluster:
    """`changes` are looked at only so that an object is known and printed alike before and after them."""
    cluster = Cluster()
    given = list(documents)
    for expander in hooks.all(Expander):
        given = expander.expand(given, cluster.note)
    # Of an object given twice the later wins. Otherwise the order of the input must not matter.
    by_kind: dict[str, dict[str, Document]] = {}
    for document in given:
        by_kind.setdefault(document.kind, {})[document.ref] = document
    kinds = {kind: [found[ref] for ref in sorted(found)] for kind, found in sorted(by_kind.items())}
    for kind, found in kinds.items():
        if kind not in ("Pod", *WORKLOAD_KINDS):
            for document in found:
                cluster.objects.put(document)
    to_come = [document for change in changes for document in (*change.apply, *change.previous)]
    cluster.refs = Refs(_identities([*given, *to_come]))
    pods, nodes = kinds.get("Pod", []), [document.view(Node) for document in kinds.get("Node", [])]
    cluster.captured_at = latest_timestamp(nodes, pods)
    cluster.unread = _unread(cluster, kinds)
    cluster.unlisted = cluster.unread if snapshot.KIND in kinds else _unlisted(kinds)
    cluster.put_nodes(map(node_lifecycle.with_condition_taints, nodes))
    limits.check_nodes(cluster, {})
    for document in kinds.get("NodeGroup", []):
        group = node_groups.counted_by(cluster, document)
        resizing.add_nodes(cluster, hooks, group, document.view(NodeGroupObject).spec.count - group.size)
    _learn_priorities(cluster, pods)
    for limiter in hooks.all(AttachLimiter):
        cluster.platform_state.setdefault(ATTACH_LIMITS, {})[limiter.driver] = limiter.attach_limit
    taught = [each for teacher in hooks.all(KindTeacher) for each in teacher.operators([*given, *to_come])]
    cluster.platform_state[OPERATORS] = {each.traits.kind: each for each in (*hooks.all(Operator), *taught)}
    workloads = [document for kind in WORKLOAD_KINDS for document in kinds.get(kind, [])]
    families = Families(workloads, [pod for pod in pods if not is_finished(pod)], cluster.refs).by_ref
    operator_adoption.adopt(cluster, families, to_come)
    limits.check_pods(cluster)
    _assume_mounted_claims(cluster)
    cluster.listed, cluster.unseen_usage = listing.listed(cluster), object_quota.unseen_usage(cluster)
    static_pods.remember(cluster)
    if snapshot.KIND not in kinds:  # that says for itself what it lacks
        cluster.lacking_pods = partial.lacking_pods(cluster, kinds.get("Node", []), pods)
    return cluster


def _identities(documents: list[Document]) -> set[ObjectId]:
    """Of the objects and of their owners, which a dump may lack. Pods, which are most of it, never collide."""
    owners = {(owner, each.namespace) for each in documents for owner in each.obj.metadata.owner_references}
    found = {referenced(owner, namespace) for owner, namespace in owners if owner.api_version}
    return found | {document.id for document in documents if document.kind != "Pod"}


def _unread(cluster: Cluster, kinds: dict[str, list[Document]]) -> frozenset[str]:
    """A live read or a snapshot says what it lacks. Files that are given with it may make up for that."""
    lacking = set()
    for unread in (each for header in kinds.get(snapshot.KIND, []) for each in snapshot.read_header(header).unread):
        given = any("/" not in unread.object or each.ref == unread.object for each in kinds.get(unread.kind, []))
        cluster.note(unread.object, f"{unread.reason}; what the files hold is used instead" if given else unread.reason)
        lacking |= {unread.kind} if unread.kind and not given else set()
    return frozenset(lacking)


def _unlisted(kinds: dict[str, list[Document]]) -> frozenset[str]:
    """A dump may be partial, and node groups say nothing of storage. Hand-written nodes are taken as the whole."""
    if any(document.obj.metadata.uid for kind in ("Node", "Pod") for document in kinds.get(kind, [])):
        return frozenset(kind for kind in _OFTEN_LEFT_OUT if kind not in kinds)
    return frozenset(["StorageClass"] if "NodeGroup" in kinds and "StorageClass" not in kinds else [])


def _learn_priorities(cluster: Cluster, pods: list[Document]) -> None:
    """A live pod shows the value of its priority class."""
    specs = {spec.priority_class_name: spec for spec in (pod.view(PodObject).spec for pod in pods)}
    for name, spec in specs.items():
        if name and spec.priority is not None and not cluster.objects.get("PriorityClass", f"priorityclass/{name}"):
            data = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}}
            cluster.objects.put(
                Document.of(data | {"value": spec.priority, "preemptionPolicy": spec.preemption_policy})
            )


def _assume_mounted_claims(cluster: Cluster) -> None:
    """A claim that a bound pod mounts must exist, whether or not the input shows it."""
    for pod in cluster.pods:
        if not (pod.node and pod.cls.claims):
            continue
        for ref in claim_refs(pod.cls):
            if cluster.storage.claim(ref) is None:
                cluster.storage.bind(ref, UNKNOWN_VOLUME)
