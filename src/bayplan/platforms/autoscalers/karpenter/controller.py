"""Karpenter's own controller: whether it runs, how it is set, and which pools it can launch from."""

from typing import NamedTuple

from bayplan.cluster.memory import Slot
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.kube.digests import digest_in
from bayplan.kube.document import Document, Origin
from bayplan.kube.kinds import ObjectId
from bayplan.kube.meta import find_condition, value_at
from bayplan.kube.trees import mappings
from bayplan.platforms.autoscalers.karpenter.api import AUTO_CLASS, EC2_CLASS
from bayplan.platforms.autoscalers.karpenter.pools import NodePool, is_listed
from bayplan.platforms.autoscalers.records import Hold
from bayplan.platforms.fields import as_applied, spec_of

VARIABLES = ("FEATURE_GATES", "PREFERENCE_POLICY", "MIN_VALUES_POLICY", "RESERVED_ENIS")
_EDITED: Slot[frozenset[ObjectId]] = Slot()  # node classes that a step has edited, whose status is out of date
_HAS_RUN: Slot[str] = Slot()  # its workload


class Controller(NamedTuple):
    """An input that does not show it says nothing against it."""

    stopped: Hold | None = None
    ignores_preferences: bool = False
    relaxes_min_values: bool = False
    keeps_static_pools: bool = True
    reserved_enis: int = 0


def is_controller(name: str, image: str) -> bool:
    repository = image.partition("@")[0].rpartition(":")[0] or image
    return repository.endswith("karpenter/controller") or (name == "controller" and "karpenter" in image)


def note_if_running(cluster: Cluster) -> None:
    """So that losing it later means something. Manifests that are loaded together start in an arbitrary order."""
    workload = None if _HAS_RUN in cluster.platform_state else _find(cluster)
    if workload and any(pod.ready or pod.seen for pod in cluster.pods.of(workload.ref)):
        cluster.platform_state[_HAS_RUN] = workload.ref


def note_edited_classes(cluster: Cluster, applied: list[Document]) -> None:
    for document in applied:
        live = cluster.objects.get(document.kind, document.ref) if document.kind in (EC2_CLASS, AUTO_CLASS) else None
        if (
            live
            and "status" not in document.data
            and spec_of(live).value != spec_of(as_applied(cluster, document)).value
        ):
            cluster.platform_state[_EDITED] = cluster.platform_state.get(_EDITED, frozenset()) | {document.id}


def controller_of(cluster: Cluster, pool: NodePool) -> Controller:
    if pool.class_kind == AUTO_CLASS:  # AWS runs it, out of sight
        return Controller()
    workload, has_run = _find(cluster), cluster.platform_state.get(_HAS_RUN)
    if workload is None:
        return Controller(Hold("stopped", f"its controller, {has_run}, is gone") if has_run else None)
    stopped = None
    if not workload.spec.replicas or (has_run and not any(pod.ready for pod in cluster.pods.of(workload.ref))):
        origin = Origin(workload.document, workload.traits.replicas_field)
        stopped = Hold("stopped", f"its controller, {workload.ref}, has no ready pod", origin)
    env = _environment(workload)
    gates, enis = env.get("FEATURE_GATES", ""), env.get("RESERVED_ENIS", "")
    return Controller(
        stopped,
        ignores_preferences=env.get("PREFERENCE_POLICY") == "Ignore",
        relaxes_min_values=env.get("MIN_VALUES_POLICY") == "BestEffort",
        keeps_static_pools="StaticCapacity=true" in gates or bool(digest_in(gates)) or not workload.document,
        reserved_enis=int(enis) if enis.isdecimal() and len(enis) < 3 else 0,
    )


def unready(cluster: Cluster, pool: NodePool) -> Hold | None:
    """Why the pool launches nothing at all. A class with no status is fresh, which is no sign of trouble."""
    controller = controller_of(cluster, pool)
    if controller.stopped:
        return controller.stopped
    if pool.is_static and not controller.keeps_static_pools:
        text = f"NodePool {pool.name} has replicas, and the feature gate StaticCapacity is off"
        return Hold("stopped", text, Origin(pool.document, ("spec", "replicas")))
    if pool.document and pool.document.obj.metadata.deletion_timestamp:
        return Hold("stopped", f"NodePool {pool.name} is being deleted", Origin(pool.document))
    name, document = pool.template.node_class_ref.name, pool.class_document(cluster)
    subject = f"{pool.class_kind.partition('.')[0]} {name} of NodePool {pool.name}"
    if document is None:
        origin = Origin(pool.document, ("spec", "template", "spec", "nodeClassRef", "name"))
        missing = name and is_listed(cluster, pool.class_kind)
        return Hold("stopped", f"{subject} does not exist", origin) if missing else None
    if document.obj.metadata.deletion_timestamp:
        return Hold("stopped", f"{subject} is being deleted", Origin(document))
    conditions = pool.node_class(cluster).status.conditions
    ready = find_condition(conditions, "Ready")
    if ready is None or ready.status != "False" or document.id in cluster.platform_state.get(_EDITED, frozenset()):
        return None
    cause = next((each for each in conditions if each.status == "False" and each is not ready), ready)
    return Hold("stopped", f"{subject} is not Ready ({cause.reason or cause.type})", Origin(document))


def _find(cluster: Cluster) -> Workload | None:
    for workload in cluster.workloads.values():
        if any(is_controller(each.name, each.image) for each in workload.spec.template.spec.containers):
            return workload
    return None


def _environment(workload: Workload) -> dict[str, str]:
    data = workload.document.data if workload.document else {}
    containers = mappings(value_at(data, (*workload.pod_spec_field, "containers")))
    return {str(each.get("name")): str(each.get("value")) for one in containers for each in mappings(one.get("env"))}
