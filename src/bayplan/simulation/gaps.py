"""What bears on placement and is not modelled, so that a plan can say so."""

from collections.abc import Iterable, Iterator

from bayplan.cluster.memory import Slot
from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.storage import UNKNOWN_VOLUME, claim_refs
from bayplan.cluster.workloads import Workload
from bayplan.controllers.asking import STALE_REFUSAL
from bayplan.kube import webhooks
from bayplan.kube.document import Document
from bayplan.kube.kinds import WORKLOAD_KINDS
from bayplan.kube.meta import find_condition
from bayplan.kube.pod import PodObject
from bayplan.kube.scheduler_config import SchedulerConfiguration
from bayplan.kube.storage import CsiDriver
from bayplan.kube.workloads import CronJob
from bayplan.scheduler.profile import CONFIGURATION, profiles
from bayplan.scheduler.scheduler import profile_for
from bayplan.simulation import cron_jobs
from bayplan.simulation.hooks import Hooks
from bayplan.simulation.log import Log
from bayplan.simulation.run import PodPlacer

MODELLED_VERSION = "1.34"
MEMORY_ESTIMATE: Slot[str] = Slot()  # how nodes' memory was guessed, which is said only where it is tight
_TIGHT = 0.8


def note_cluster(cluster: Cluster) -> None:
    for name in sorted({pod.node for pod in cluster.pods if pod.node and pod.row < 0}):
        cluster.note(f"node/{name}", "it is not in the input; its pods are taken to keep running")


def note_namespaces(cluster: Cluster, applied: Iterable[Document]) -> None:
    """Only a dump that lists the namespaces can tell that one is missing. Helm or Argo CD may yet create it."""
    if cluster.objects.get("Namespace", "namespace/kube-system"):
        for ref in {f"namespace/{document.namespace}" for document in applied if document.kind in WORKLOAD_KINDS}:
            if not cluster.objects.get("Namespace", ref) and ref != "namespace/default":
                cluster.note(ref, "it does not exist; assumed to be created first, or the apply will fail")


def note_step(cluster: Cluster, hooks: Hooks, log: Log) -> None:
    """The gaps that came to matter, since these workloads' pods were made, moved or left pending."""
    refs = dict.fromkeys([*log.created, *log.deleted, *(pod.cls.owner for pod in cluster.pods.unbound.values())])
    made = {pod.cls for ref in log.created for pod in cluster.pods.of(ref) if pod.seen is None}
    if scheduled := made | {pod.cls for pod in cluster.pods.unbound.values()}:
        _note_scheduling(cluster, scheduled)
    if unasked := {cls.namespace for cls in made if not cls.from_server}:
        _note_admission(cluster, unasked)
    for ref, reason in cluster.not_modelled:
        if reason.startswith(STALE_REFUSAL) and ref in log.created and ref in cluster.workloads:
            log.not_simulated(cluster.workloads[ref].id, reason)
    for workload in filter(None, map(cluster.workloads.get, refs)):
        for reason in _workload_gaps(cluster, hooks, workload):
            cluster.note(workload.ref, reason)
            if workload.id in log.diffs and not reason.startswith("estimate:"):
                log.not_simulated(workload.id, reason)
    for target, diff in log.diffs.items():
        if target.kind == cron_jobs.KIND and diff.after and (gap := _cron_job_gap(cluster, diff.after)):
            log.not_simulated(target, gap)


def note_disagreements(cluster: Cluster, given: Cluster, log: Log) -> None:
    """Pods that the real scheduler could not place, and that the simulation did with no change made."""
    for ref in log.touched:
        for pod in cluster.pods.of(ref):
            status = pod.seen.view(PodObject).status if pod.seen and pod.node in given.nodes.rows else None
            seen = find_condition(status.conditions, "PodScheduled") if status else None
            if seen and seen.reason == "Unschedulable" and pod.id in given.pods.unbound:
                cluster.note(pod.ref, f"it fits here, but the cluster said: {seen.message or 'Unschedulable'}")


def _note_scheduling(cluster: Cluster, classes: set[PodClass]) -> None:
    if estimate := cluster.platform_state.get(MEMORY_ESTIMATE, ""):
        full = cluster.requested("memory") > _TIGHT * cluster.nodes.allocatable("memory")
        if full.any() or any(pod.cls.requests.get("memory") for pod in cluster.pods.unbound.values()):
            cluster.note("cluster", estimate)
    if cluster.lacking_pods:
        cluster.note("cluster", f"estimate: {cluster.lacking_pods}, so the room on each node is a guess")
    for profile_name, profile in profiles(cluster).items():
        for plugin in profile.unknown_plugins:
            cluster.note(f"scheduler/{profile_name}", f"its plugin {plugin} is not modelled")
    for document in cluster.objects.all(CONFIGURATION):
        if document.view(SchedulerConfiguration).extenders:
            cluster.note(document.ref, "its extenders are not called")
    if any(cls.claims for cls in classes):
        for document in cluster.objects.all("CSIDriver"):
            if document.view(CsiDriver).spec.storage_capacity:
                cluster.note(document.ref, "the storage capacity that it reports is not checked")


def _note_admission(cluster: Cluster, namespaces: set[str]) -> None:
    for document in cluster.objects.all(webhooks.MUTATING):
        if not _is_ours(document) and _hears_of(cluster, document, namespaces):
            cluster.note(
                document.ref,
                "it may change new pods; it is not called, so they get only what live pods show or an estimate names",
            )
    for document in cluster.objects.all("MutatingAdmissionPolicy"):
        cluster.note(document.ref, "it may change new pods")


def _hears_of(cluster: Cluster, configuration: Document, namespaces: set[str]) -> bool:
    """Where the input lacks a namespace, any selector may match it."""
    for selector in webhooks.namespaces_of_pods(configuration):
        for name in namespaces:
            if not cluster.objects.get("Namespace", f"namespace/{name}"):
                return True
            if selector.matches(cluster.namespace_labels(name)):
                return True
    return False


def _is_ours(configuration: Document) -> bool:
    return any(label.startswith("bayplan/") for label in configuration.obj.metadata.labels)


def _workload_gaps(cluster: Cluster, hooks: Hooks, workload: Workload) -> Iterator[str]:
    if not (workload.traits.simulated or workload.traits.bare):
        if not workload.traits.node_bound:
            yield f"estimate: the controller of {workload.kind} is unknown; a pod that goes is assumed to come back"
    elif workload.document is None and not workload.traits.bare:
        yield "estimate: it is not in the input, so its template and size were taken from its pods"
    pods = {pod.cls: pod for pod in cluster.pods.of(workload.ref) if pod.seen is None or pod.pending}
    for cls, pod in pods.items():
        foreign = pod.pending and profile_for(cluster, cls) is None
        if foreign and not any(placer.explain(cluster, pod) for placer in hooks.all(PodPlacer)):
            yield f"its pods are for the scheduler {cls.spec.scheduler_name}, so they are left pending"
        yield from _class_gaps(cluster, cls)


def _cron_job_gap(cluster: Cluster, cron_job: Document) -> str | None:
    spec = cron_job.decode(CronJob).spec.job_template.spec.template.spec
    cls = PodClass(cron_job.namespace, {}, spec, cron_job.ref)
    if profile_for(cluster, cls) is None:
        return f"its pods are for the scheduler {spec.scheduler_name}"
    return next((reason for reason in _class_gaps(cluster, cls) if not reason.startswith("estimate:")), None)


def _class_gaps(cluster: Cluster, cls: PodClass) -> Iterator[str]:
    if cls.spec.resource_claims:
        yield "its resourceClaims (dynamic resource allocation) are not checked"
    if any(volume.in_tree_disk for volume in cls.spec.volumes):
        yield "the disks that it names directly are not checked for zone, conflicts or attach limits"
    for ref in claim_refs(cls):
        if cluster.storage.volume(ref) is UNKNOWN_VOLUME:
            yield "estimate: the input does not show its volumes; assumed reachable from any node"
