"""HorizontalPodAutoscalers and KEDA's ScaledObjects, as the bounds that each keeps a replica count within."""

from collections.abc import Iterable
from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.kinds import ObjectId, referenced
from bayplan.kube.meta import FieldPath, Model
from bayplan.kube.workloads import HorizontalPodAutoscaler, ScaleTarget

HPA, SCALED_OBJECT = KINDS = ("HorizontalPodAutoscaler", "ScaledObject.keda.sh")
PAUSED = "autoscaling.keda.sh/paused"


class Bound(NamedTuple):
    replicas: int
    field: FieldPath


class Scaler(NamedTuple):
    document: Document
    target: ObjectId
    least: Bound
    most: Bound
    idle: int | None = None  # a count below the minimum at which the target may rest
    scales_from_zero: bool = True
    scales_in: bool = True
    scales_out: bool = True

    def __str__(self) -> str:
        return f"{self.document.kind.partition('.')[0]} {self.document.name}"

    def held(self, replicas: int) -> int:
        """What it makes of this count, whatever the load."""
        if replicas == self.idle:
            return replicas
        return self._moved(replicas, min(max(replicas, self.least.replicas), self.most.replicas))

    def peak(self, replicas: int) -> int:
        """What it makes of this count under the highest load."""
        return self._moved(replicas, self.most.replicas)

    def _moved(self, replicas: int, wanted: int) -> int:
        if replicas == 0 and not self.scales_from_zero:
            return 0
        allowed = self.scales_out if wanted > replicas else self.scales_in
        return wanted if allowed else replicas


class _ScaledObjectSpec(Model, frozen=True):
    scale_target_ref: ScaleTarget = ScaleTarget()
    min_replica_count: int = 0
    max_replica_count: int = 100
    idle_replica_count: int | None = None


class _ScaledObject(Model, frozen=True):
    spec: _ScaledObjectSpec = _ScaledObjectSpec()


def scalers(cluster: Cluster) -> dict[str, Scaler]:
    """By the workload that each scales. A ScaledObject speaks for the HPA that it made."""
    hpas, scaled_objects = (cluster.objects.derived(kind, _read_all) for kind in KINDS)
    known = {each.document.id for each in scaled_objects}
    own = [each for each in hpas if not known or made_by(each.document) not in known]
    return {cluster.refs.of(each.target): each for each in (*own, *scaled_objects)}


def made_by(hpa: Document) -> ObjectId | None:
    owner = hpa.obj.metadata.controller
    return referenced(owner, hpa.namespace) if owner else None


def read(document: Document) -> Scaler:
    return _hpa(document) if document.kind == HPA else _scaled_object(document)


def _read_all(documents: Iterable[Document]) -> list[Scaler]:
    return [read(document) for document in documents]


def _hpa(document: Document) -> Scaler:
    spec = document.view(HorizontalPodAutoscaler).spec
    least, most = Bound(spec.min_replicas, ("spec", "minReplicas")), Bound(spec.max_replicas, ("spec", "maxReplicas"))
    target = referenced(spec.scale_target_ref, document.namespace)
    return Scaler(document, target, least, most, scales_from_zero=spec.min_replicas == 0)


def _scaled_object(document: Document) -> Scaler:
    spec, annotations = document.decode(_ScaledObject).spec, document.obj.metadata.annotations
    named = spec.scale_target_ref
    target = referenced(ScaleTarget(named.api_version, named.kind or "Deployment", named.name), document.namespace)
    pinned = annotations.get(f"{PAUSED}-replicas", "")
    if pinned.isdecimal():
        pin = Bound(int(pinned), ("metadata", "annotations", f"{PAUSED}-replicas"))
        return Scaler(document, target, pin, pin)
    least = Bound(spec.min_replica_count, ("spec", "minReplicaCount"))
    most = Bound(spec.max_replica_count, ("spec", "maxReplicaCount"))
    if not 0 <= least.replicas <= most.replicas:
        raise document.error(f"must be from 0 to maxReplicaCount, which is {most.replicas}", least.field)
    paused = {key for key, value in annotations.items() if value.lower() == "true"}
    return Scaler(
        document,
        target,
        least,
        most,
        spec.idle_replica_count,
        scales_in=paused.isdisjoint((PAUSED, f"{PAUSED}-scale-in")),
        scales_out=paused.isdisjoint((PAUSED, f"{PAUSED}-scale-out")),
    )
