"""OpenKruise's CloneSet and Advanced StatefulSet."""

import dataclasses
import re

from bayplan.cluster.state import Cluster
from bayplan.cluster.translation import PodSet, Stage, Translation
from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath, Json, Model, scaled, value_at
from bayplan.kube.pod import REVISION_HASH
from bayplan.kube.traits import DEPLOYMENT, STATEFUL_SET
from bayplan.kube.validation.workloads import MAX_REPLICAS
from bayplan.platforms.declaration import Declaration, custom_kinds
from bayplan.platforms.operators.workload_kind import WorkloadKind, custom_traits, keeping, under_spec
from bayplan.simulation.operators import Pods

_UPDATE: FieldPath = ("spec", "updateStrategy")
_STATUS = ("replicas", "updatedReplicas", "currentRevision", "updateRevision")


class _Rolling(Model, frozen=True):
    max_surge: int | str = 0
    max_unavailable: int | str | None = None
    partition: int | str = 0
    paused: bool = False
    pod_update_policy: str = ""


class _Update(_Rolling, frozen=True):
    """A CloneSet has the fields here up to v1alpha1, and under `rollingUpdate` from then on."""

    type: str = ""
    rolling_update: _Rolling | None = None


class _Spec(Model, frozen=True):
    replicas: int = 1
    update_strategy: _Update = _Update()
    reserve_ordinals: tuple[int | str, ...] = ()


class _Workload(Model, frozen=True):
    spec: _Spec = _Spec()


class CloneSets(WorkloadKind):
    traits = custom_traits(DEPLOYMENT, "CloneSet.apps.kruise.io", owns_pods=True)._replace(
        like="Progressive", hash_label=REVISION_HASH
    )
    verbatim = True
    table = under_spec("replicas template selector minReadySeconds")
    handled = " ".join(
        f"updateStrategy.{under}{name}"
        for under in ("", "rollingUpdate.")
        for name in ("type", "maxSurge", "maxUnavailable", "partition", "paused", "podUpdatePolicy")
    )
    harmless = "revisionHistoryLimit progressDeadlineSeconds scaleStrategy.maxUnavailable *.inPlaceUpdateStrategy"

    def translate(self, cluster: Cluster, custom: Document, pods: Pods) -> Translation:
        written, translation = custom.decode(_Workload).spec, self.by_table(custom)
        update = written.update_strategy
        rolling, at = (
            (update.rolling_update, (*_UPDATE, "rollingUpdate")) if update.rolling_update else (update, _UPDATE)
        )
        unavailable = "20%" if rolling.max_unavailable is None else rolling.max_unavailable
        if not rolling.max_surge:  # then Kruise rounds up
            unavailable = _count(custom, unavailable, written.replicas, (*at, "maxUnavailable")) or 1
        limits = {"maxSurge": rolling.max_surge, "maxUnavailable": unavailable}
        held = min(_count(custom, rolling.partition, written.replicas, (*at, "partition")), written.replicas)
        paused = rolling.paused or update.type == "OnDelete"
        return dataclasses.replace(
            translation,
            spec={"replicas": 1, **translation.spec, "strategy": {"rollingUpdate": limits}, "paused": paused},
            paths={**translation.paths, **{("spec", "strategy", "rollingUpdate", key): (*at, key) for key in limits}},
            status=_status(custom, pods),
            stages=(Stage(written.replicas - held, held),),
            in_place=(rolling.pod_update_policy or update.type).startswith("InPlace") and not (held or paused),
        )


class StatefulSets(WorkloadKind):
    traits = custom_traits(STATEFUL_SET, "StatefulSet.apps.kruise.io", owns_pods=True)
    verbatim = True
    table = under_spec("replicas template selector minReadySeconds volumeClaimTemplates")
    _copied = ("podManagementPolicy", "ordinals", "persistentVolumeClaimRetentionPolicy")
    handled = f"{' '.join(_copied)} reserveOrdinals {CloneSets.handled}"
    harmless = f"serviceName {CloneSets.harmless}"

    def translate(self, cluster: Cluster, custom: Document, pods: Pods) -> Translation:
        written, translation = custom.decode(_Workload).spec, self.by_table(custom)
        rolling, at = written.update_strategy.rolling_update or _Rolling(), (*_UPDATE, "rollingUpdate")
        held = written.replicas if rolling.paused else _count(custom, rolling.partition, 0, (*at, "partition"))
        on_delete = written.update_strategy.type == "OnDelete"
        spec = {"replicas": 1, **translation.spec} | {key: value_at(custom.data, ("spec", key)) for key in self._copied}
        spec["updateStrategy"] = {"type": "OnDelete"} if on_delete else {"rollingUpdate": {"partition": held}}
        return dataclasses.replace(
            translation,
            spec=spec,
            status=_status(custom, pods),
            sets=(PodSet(custom.name, skipped=_reserved(custom, written)),),
            at_once=_count(custom, rolling.max_unavailable or 1, written.replicas, (*at, "maxUnavailable")),
            in_place=rolling.pod_update_policy.startswith("InPlace") and not (held or on_delete),
        )


def _count(custom: Document, share: int | str, total: int, field: FieldPath) -> int:
    if not re.fullmatch(r"\d{1,9}" if isinstance(share, int) else r"\d{1,9}%", str(share), re.ASCII):
        raise custom.error("must be a count or a percentage, such as 1 or 20%", field)
    return scaled(share, total, round_up=True)


def _reserved(custom: Document, spec: _Spec) -> frozenset[int]:
    reserved: set[int] = set()
    for index, each in enumerate(spec.reserve_ordinals):
        span = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", str(each), re.ASCII)
        if span is None:
            raise custom.error("must be an ordinal, or a range such as 3-5", ("spec", "reserveOrdinals", index))
        reserved.update(range(int(span[1]), min(int(span[2] or span[1]), MAX_REPLICAS) + 1))
    return frozenset(reserved)


def _status(custom: Document, pods: Pods) -> Json:
    """Pods may be labelled with only the hash that ends a revision's name."""
    short = {f"{custom.name}-{labels.get(REVISION_HASH)}": labels.get(REVISION_HASH) for labels in pods.values()}
    status = {key: value_at(custom.data, ("status", key)) for key in _STATUS}
    return {key: short.get(str(value), value) for key, value in status.items()}


DECLARATION = Declaration(
    "OpenKruise",
    hooks=[CloneSets(), StatefulSets()],
    kinds=custom_kinds("apps.kruise.io", "CloneSet", "StatefulSet"),
    kept=keeping(
        *("partition", "podUpdatePolicy", "podManagementPolicy", "reserveOrdinals", "whenDeleted", "whenScaled"),
        *_STATUS,
    ),
)
