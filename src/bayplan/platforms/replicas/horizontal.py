"""What HPAs and KEDA do in a plan. Load is unknown, so a count moves only into its bounds, or to the peak."""

from collections.abc import Iterator
from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.kube.coverage import NONE, SIMULATED, Coverage, fields, unknown
from bayplan.kube.document import Document
from bayplan.kube.meta import Json
from bayplan.platforms.declaration import Hider
from bayplan.platforms.replicas import owners
from bayplan.platforms.replicas.scalers import HPA, KINDS, PAUSED, Scaler, made_by, read, scalers
from bayplan.simulation import editing
from bayplan.simulation.log import Missing
from bayplan.simulation.run import Run
from bayplan.simulation.what_if import SetsReplicas

_BOUNDS = "scaleTargetRef minReplicas maxReplicas minReplicaCount maxReplicaCount idleReplicaCount"
_UNKNOWN_TARGET = "what it scales is not in the input, or is of a kind whose pods are not simulated"


class Bounded(NamedTuple):
    """A record in the log."""

    scaler: Scaler
    before: int
    after: int


class HorizontalAutoscalers(SetsReplicas):
    def is_present(self, cluster: Cluster) -> bool:
        return any(map(cluster.objects.has, KINDS))

    def reconcile(self, run: Run) -> bool:
        _collect_garbage(run)
        moves = dict(_out_of_bounds(run.cluster))
        # Two that set one count would take turns for ever. The other notes the conflict.
        taken = owners.proportional_owners(run.cluster) if moves else {}
        moves = {ref: move for ref, move in moves.items() if ref not in taken}
        for ref, move in moves.items():
            editing.scale(run, ref, move.after)
            run.log.records.append(move)
        return bool(moves)

    def go_to_peak(self, run: Run) -> None:
        cluster = run.cluster
        _collect_garbage(run)
        found = scalers(cluster)
        for ref, scaler in found.items():
            if workload := target_of(cluster, scaler):
                editing.scale(run, ref, scaler.peak(workload.spec.replicas))
            else:
                run.log.not_simulated(scaler.document.id, f"at the peak, {_UNKNOWN_TARGET}")
        if unread := sorted(cluster.unread.intersection(KINDS)):
            message = f"the peak is unknown, since {unread[0].partition('.')[0]} objects could not be read"
            run.log.records.append(Missing("cluster", message, "Get the right to list them, or add them with -c."))
        elif not found:
            cluster.note("cluster", "the input has no HorizontalPodAutoscaler or ScaledObject, so a peak moves nothing")


def target_of(cluster: Cluster, scaler: Scaler) -> Workload | None:
    """None if the plan cannot scale it."""
    workload = cluster.workloads.get(cluster.refs.of(scaler.target))
    if workload is None or workload.traits.sharded:
        return None
    return workload if workload.traits.replicated and workload.traits.simulated else None


def coverage(cluster: Cluster, document: Document) -> Coverage:
    """Metrics, triggers and pace only choose a count between the bounds."""
    exists = cluster.objects.get(document.kind, document.ref) is not None
    effect = unknown(_UNKNOWN_TARGET) if exists and target_of(cluster, read(document)) is None else SIMULATED
    return {"": NONE, f"metadata.annotations.{PAUSED}*": effect} | fields(effect, _BOUNDS, under="spec")


def redact_scaled_object(hider: Hider, written: Json) -> Json:
    """A trigger's settings may be connection strings."""
    spec = written.get("spec") or {}
    return {"spec": {key: value if key in _BOUNDS.split() else hider.all(value) for key, value in spec.items()}}


def _out_of_bounds(cluster: Cluster) -> Iterator[tuple[str, Bounded]]:
    for ref, scaler in scalers(cluster).items():
        workload = target_of(cluster, scaler)
        if workload and (held := scaler.held(workload.spec.replicas)) != workload.spec.replicas:
            yield ref, Bounded(scaler, workload.spec.replicas, held)


def _collect_garbage(run: Run) -> None:
    """A ScaledObject that is deleted takes its HPA with it."""
    deleted = {target for target, diff in run.log.diffs.items() if diff.action == "delete"}
    if deleted:
        for hpa in [each for each in run.cluster.objects.all(HPA) if made_by(each) in deleted]:
            run.cluster.objects.remove(hpa)
