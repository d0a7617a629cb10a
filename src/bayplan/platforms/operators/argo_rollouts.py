"""Argo Rollouts: blue-green and canary rollouts over ReplicaSets."""

import dataclasses
from collections.abc import Iterator

import msgspec

from bayplan.cluster.state import Cluster
from bayplan.cluster.translation import SHRINKS_STABLE, Stage, Translation
from bayplan.kube.coverage import NONE, Coverage, fields, unknown
from bayplan.kube.document import Document
from bayplan.kube.kinds import ObjectId, make_ref
from bayplan.kube.meta import FieldPath, Json, Labels, Model
from bayplan.kube.pod import ROLLOUT_HASH
from bayplan.kube.traits import DEPLOYMENT
from bayplan.platforms.declaration import Declaration, custom_kinds
from bayplan.platforms.operators.workload_kind import WorkloadKind, keeping, under_spec
from bayplan.simulation import editing
from bayplan.simulation.operators import Pods, Untranslatable
from bayplan.simulation.run import Run


class _CanaryScale(Model, frozen=True):
    replicas: int | None = None
    weight: int | None = None
    match_traffic_weight: bool = False


class _Step(Model, frozen=True):
    set_weight: int | None = None
    set_canary_scale: _CanaryScale | None = None


class _Weighted(Model, frozen=True):
    weight: int = 1


class _AntiAffinity(Model, frozen=True):
    required_during_scheduling_ignored_during_execution: Json | None = None
    preferred_during_scheduling_ignored_during_execution: _Weighted | None = None


class _Routing(Model, frozen=True):
    max_traffic_weight: int = 100


class _Way(Model, frozen=True):
    """Either strategy."""

    steps: tuple[_Step, ...] = ()
    traffic_routing: _Routing | None = None
    dynamic_stable_scale: bool = False
    min_pods_per_replica_set: int = 0
    max_surge: int | str | None = None
    max_unavailable: int | str | None = None
    anti_affinity: _AntiAffinity = _AntiAffinity()


class _Strategy(Model, frozen=True):
    blue_green: _Way | None = None
    canary: _Way = _Way()


class _WorkloadRef(Model, frozen=True):
    kind: str = ""
    name: str = ""
    scale_down: str = "never"


class _Spec(Model, frozen=True):
    replicas: int = 1
    strategy: _Strategy = _Strategy()
    workload_ref: _WorkloadRef | None = None


class _Status(Model, frozen=True):
    current_pod_hash: str = ""
    stable_rs: str = msgspec.field(default="", name="stableRS")
    abort: bool = False
    replicas: int = 0


class _Rollout(Model, frozen=True):
    spec: _Spec = _Spec()
    status: _Status = _Status()


class Rollouts(WorkloadKind):
    traits = DEPLOYMENT._replace(kind="Rollout.argoproj.io", like="Progressive", hash_label=ROLLOUT_HASH)
    verbatim = reads_others = True
    table = under_spec("replicas template selector minReadySeconds")
    restarts = "restartAt"
    handled = "strategy workloadRef"
    harmless = "paused revisionHistoryLimit progressDeadline* rollbackWindow analysis"

    def translate(self, cluster: Cluster, custom: Document, pods: Pods) -> Translation:
        rollout, translation = custom.decode(_Rollout), self.by_table(custom)
        spec, paths, strategy = {"replicas": 1} | translation.spec, dict(translation.paths), rollout.spec.strategy
        if reference := rollout.spec.workload_ref:
            lender = cluster.workloads.get(make_ref(reference.kind, custom.namespace, reference.name))
            if lender is None or lender.document is None:
                raise Untranslatable(f"its template is in {reference.kind} {reference.name}, which is not in the input")
            lent = lender.document.data["spec"]
            spec = {"selector": lent.get("selector")} | spec | {"template": lent.get("template")}
            del paths["spec", "template"]
        way = strategy.blue_green or strategy.canary
        keeps_stable = strategy.blue_green is not None or way.traffic_routing is not None
        if not keeps_stable:
            spec["strategy"] = {"rollingUpdate": {"maxSurge": way.max_surge, "maxUnavailable": way.max_unavailable}}
            rolling: FieldPath = ("spec", "strategy", "rollingUpdate")
            paths |= {(*rolling, key): ("spec", "strategy", "canary", key) for key in ("maxSurge", "maxUnavailable")}
        if way.traffic_routing is not None:
            paths[SHRINKS_STABLE] = ("spec", "strategy", "canary", "dynamicStableScale")
        status = rollout.status
        # An aborted rollout stays on its stable revision until its template changes.
        current = status.stable_rs if status.abort else status.current_pod_hash
        return dataclasses.replace(
            translation,
            spec=spec,
            paths=paths,
            status={"updateRevision": current, "currentRevision": status.stable_rs, "replicas": status.replicas},
            stages=tuple(_stages(way, rollout.spec.replicas)),
            keeps_stable=keeps_stable,
            avoids_stable=_weight(way.anti_affinity),
        )

    def owner_name(self, child: ObjectId, labels: Labels) -> str:
        is_its_own = child.kind == "ReplicaSet" and ROLLOUT_HASH in labels
        return child.name.removesuffix(f"-{labels[ROLLOUT_HASH]}") if is_its_own else ""

    def coverage(self, custom: Document) -> Coverage:
        traffic = fields(
            NONE, "*Service *Analysis analysis autoPromotion* *DelaySeconds steps.pause", "spec.strategy.*"
        )
        experiments = {"spec.strategy.canary.steps.experiment": unknown("an experiment's pods are not placed")}
        return {**super().coverage(custom), **traffic, **experiments}

    def reconcile(self, run: Run) -> bool:
        """A Rollout that takes over from a Deployment scales it down, on its first revision only."""
        cluster = run.cluster
        for custom in cluster.objects.all(self.traits.kind):
            is_first = custom.obj.metadata.annotations.get("rollout.argoproj.io/revision", "1") == "1"
            if not (is_first and "workloadRef" in (custom.data.get("spec") or {})):
                continue
            spec = custom.decode(_Rollout).spec
            reference = spec.workload_ref or _WorkloadRef()
            lender = cluster.workloads.get(make_ref(reference.kind, custom.namespace, reference.name))
            unready = max(spec.replicas - sum(pod.ready for pod in cluster.pods.of(cluster.refs.of(custom.id))), 0)
            is_due = reference.scale_down == "progressively" or (reference.scale_down == "onsuccess" and not unready)
            if is_due and lender and lender.spec.replicas > unready:
                editing.scale(run, lender.ref, unready)
                return True
        return False


def _stages(way: _Way, replicas: int) -> Iterator[Stage]:
    """Counts never go back: a step that lowers the weight frees room, and so cannot stall or raise the peak."""
    whole = max(way.traffic_routing.max_traffic_weight, 1) if way.traffic_routing else 100
    weight, new, stable, scale = 0, 0, replicas, _CanaryScale()

    def share(part: int) -> int:
        pods = -(-replicas * min(max(part, 0), whole) // whole)
        return min(max(pods, way.min_pods_per_replica_set), replicas) if pods and way.traffic_routing else pods

    for step in way.steps:
        weight = weight if step.set_weight is None else step.set_weight
        if step.set_canary_scale and way.traffic_routing:
            scale = _CanaryScale() if step.set_canary_scale.match_traffic_weight else step.set_canary_scale
        wanted = share(weight if scale.weight is None else scale.weight) if scale.replicas is None else scale.replicas
        new = max(new, min(wanted, replicas))
        if way.traffic_routing is None:
            stable = replicas - new
        elif way.dynamic_stable_scale:
            stable = min(stable, share(whole - weight))
        yield Stage(new, stable)
    yield Stage(replicas, 0)


def _weight(anti_affinity: _AntiAffinity) -> int | None:
    if anti_affinity.required_during_scheduling_ignored_during_execution is not None:
        return 0
    preferred = anti_affinity.preferred_during_scheduling_ignored_during_execution
    return max(preferred.weight, 1) if preferred else None


DECLARATION = Declaration(
    "Argo Rollouts",
    hooks=[Rollouts()],
    kinds=custom_kinds("argoproj.io", "Rollout"),
    kept=keeping("currentPodHash", "stableRS", "scaleDown"),
    annotations=["rollout.argoproj.io/revision"],
)
