"""Pods of the input, as the simulation's own."""

from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec.structs import replace

from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused, Workload
from bayplan.controllers import limit_range
from bayplan.controllers.admission import sibling_selector, with_classes
from bayplan.controllers.daemon_set import without_required_nodes
from bayplan.controllers.pod_defaults import with_defaults
from bayplan.controllers.volumes import with_ephemeral_claims
from bayplan.kube.document import Document
from bayplan.kube.meta import find_condition
from bayplan.kube.node import Node
from bayplan.kube.pod import PodObject, PodSpec, deletion_cost
from bayplan.scheduler.plugins.node_affinity import named_nodes

_CLASSES_COMPARED = 4


def add_pods(cluster: Cluster, workload: Workload, revision: str, documents: list[Document]) -> list[Pod]:
    """Pods of one revision. Those that are alike share a class."""
    classes: list[tuple[PodSpec, PodClass]] = []
    pods = []
    for document in documents:
        obj = document.view(PodObject)
        spec, labels = _placement_spec(obj, workload), obj.metadata.labels
        shape = _without_mounts(spec)
        cls = next((c for like, c in classes[-_CLASSES_COMPARED:] if c.labels == labels and like == shape), None)
        if cls is None:
            stored = spec if obj.metadata.uid else _as_admitted(cluster, workload, spec)
            # The scheduler goes by the owner that a stored pod names, not by who is about to adopt it.
            orphan = obj.metadata.uid and not obj.metadata.owner_references
            siblings = None if orphan else sibling_selector(workload, revision)
            cls = PodClass(
                workload.namespace,
                labels,
                stored,
                workload.ref,
                revision,
                obj.metadata.annotations,
                siblings,
                daemon=workload.traits.per_node,
            )
            classes.append((shape, cls))
        pods.append(_pod(cluster, document, cls, workload))
        cluster.swap(None, pods[-1])
    return pods


def is_finished(document: Document) -> bool:
    return document.view(PodObject).status.phase in ("Succeeded", "Failed")


def latest_timestamp(nodes: Iterable[Node], pods: Iterable[Document]) -> float:
    """Stands in for the time of the dump, since the same input must give the same plan on any day."""
    times = [condition.last_heartbeat_time for node in nodes for condition in node.status.conditions]
    for document in pods:
        pod = document.view(PodObject)
        times += (pod.metadata.creation_timestamp, *(c.last_transition_time for c in pod.status.conditions[:3]))
    return max((unix_time(time) for time in set(times) if time), default=0.0)


def unix_time(time: datetime) -> float:
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def _placement_spec(pod: PodObject, workload: Workload) -> PodSpec:
    """Without what differs between like pods: the node, and token volumes with random names."""
    kept = (v for v in pod.spec.volumes if v.persistent_volume_claim or v.ephemeral or v.empty_dir or v.host_path)
    spec = replace(pod.spec, node_name="", volumes=tuple(kept))
    if any(volume.ephemeral for volume in spec.volumes):
        spec = with_ephemeral_claims(spec, pod.metadata.name)
    return without_required_nodes(spec) if workload.traits.per_node else spec


def _without_mounts(spec: PodSpec) -> PodSpec:
    """Mounts name the token volume too, and matter only for Secrets and ConfigMaps, whose volumes are not kept."""
    containers = [replace(each, volume_mounts=()) for each in spec.containers]
    init_containers = [replace(each, volume_mounts=()) for each in spec.init_containers]
    return replace(spec, containers=tuple(containers), init_containers=tuple(init_containers))


def _as_admitted(cluster: Cluster, workload: Workload, spec: PodSpec) -> PodSpec:
    """A hand-written pod has not been through the API server. It is there all the same, so nothing refuses it."""
    spec = limit_range.with_range_defaults(cluster, workload.namespace, with_defaults(spec))
    admitted = with_classes(cluster, workload.ref, spec)
    if isinstance(admitted, Refused):
        return spec
    return admitted if spec.priority is None else replace(admitted, priority=spec.priority)


def _pod(cluster: Cluster, document: Document, cls: PodClass, workload: Workload) -> Pod:
    obj = document.view(PodObject)
    metadata, status, node = obj.metadata, obj.status, obj.spec.node_name

    def ago(time: datetime | None) -> float:
        return unix_time(time) - cluster.captured_at if time else 0.0

    condition = find_condition(status.conditions, "Ready")
    ready = bool(node) and (condition.status == "True" if condition else status.phase in ("", "Running"))
    targets = named_nodes(obj.spec) if workload.traits.per_node and not node else None
    since = condition.last_transition_time if condition else None
    return Pod(
        id=cluster.next_pod_id(),
        name=metadata.name,
        cls=cls,
        created=ago(metadata.creation_timestamp),
        node=node,
        row=cluster.nodes.rows.get(node, -1),
        target=min(targets) if targets else "",
        started=ago(status.start_time),
        # Ready for long enough already: nothing here is waiting out its minReadySeconds.
        ready_since=min(ago(since), -workload.spec.min_ready_seconds) if ready else None,
        terminating=metadata.deletion_timestamp is not None,
        deletion_cost=deletion_cost(metadata.annotations),
        restarts=max((container.restart_count for container in status.container_statuses), default=0),
        seen=document,
    )
