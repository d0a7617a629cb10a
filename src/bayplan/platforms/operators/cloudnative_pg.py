"""CloudNativePG: numbered instances with their own claims, two budgets, and a primary that switches over."""

import dataclasses
from collections.abc import Iterator

from msgspec.structs import replace

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.cluster.translation import CLAIM_NAME, PodSet, Translation
from bayplan.controllers.eviction import Denial
from bayplan.controllers.stateful_set import ordinal_of
from bayplan.kube.affinity import PREFERRED, REQUIRED
from bayplan.kube.coverage import SIMULATED, Coverage, fields
from bayplan.kube.document import Document
from bayplan.kube.merge import RESTARTED_AT
from bayplan.kube.meta import Json, Model, with_value
from bayplan.kube.node import HOSTNAME
from bayplan.kube.traits import STATEFUL_SET
from bayplan.platforms.declaration import Declaration, custom_kinds
from bayplan.platforms.operators.workload_kind import (
    FIELDS,
    WorkloadKind,
    claim_template,
    custom_traits,
    keeping,
    spec_with,
    under_spec,
)
from bayplan.simulation.operators import Pods, budget
from bayplan.simulation.run import Run

_CLUSTER, _HIBERNATION = "cnpg.io/cluster", "cnpg.io/hibernation"
_ROLES = ("cnpg.io/instanceRole", "role")  # the second is the older name


class _Affinity(Model, frozen=True):
    enable_pod_anti_affinity: bool = True
    pod_anti_affinity_type: str = "preferred"
    topology_key: str = ""
    node_affinity: Json | None = None
    additional_pod_affinity: Json | None = None
    additional_pod_anti_affinity: dict[str, list[Json]] = {}


class _Storage(Model, frozen=True):
    size: str = ""
    storage_class: str | None = None
    pvc_template: Json = {}


class _Window(Model, frozen=True, rename={"in_progress": "inProgress", "reuse_pvc": "reusePVC"}):
    in_progress: bool = False
    reuse_pvc: bool = True


class _Spec(
    Model, frozen=True, rename={"enable_pdb": "enablePDB", "wal": "walStorage", "window": "nodeMaintenanceWindow"}
):
    instances: int = 1
    affinity: _Affinity = _Affinity()
    storage: _Storage = _Storage()
    wal: _Storage | None = None
    enable_pdb: bool = True
    window: _Window = _Window()


class _Database(Model, frozen=True):
    spec: _Spec = _Spec()


class Clusters(WorkloadKind):
    traits = custom_traits(STATEFUL_SET, "Cluster.postgresql.cnpg.io", owns_pods=True)._replace(hash_label="")
    table = {
        **under_spec("resources topologySpreadConstraints priorityClassName schedulerName"),
        "replicas": "spec.instances",
        "image": "spec.imageName",
        "labels": "spec.inheritedMetadata.labels",
        "nodeSelector": "spec.affinity.nodeSelector",
        "tolerations": "spec.affinity.tolerations",
    }
    handled = "affinity storage walStorage enablePDB nodeMaintenanceWindow.inProgress"
    restarts = "imageName imageCatalogRef env envFrom projectedVolumeTemplate postgresql.shared_preload_libraries "
    restarts += " ".join(
        f"postgresql.parameters.{name}"
        for name in ("shared_buffers", "max_connections", "max_wal_senders", "max_worker_processes", "huge_pages")
    )
    harmless = (
        "description backup bootstrap monitoring managed certificates externalClusters superuserSecret logLevel "
        "enableSuperuserAccess postgresql primaryUpdate* *Delay *Timeout *SyncReplicas replicationSlots "
        "inheritedMetadata.annotations serviceAccountTemplate imagePullSecrets"
    )

    def defaults(self, custom: Document) -> Json:
        labels = {_CLUSTER: custom.name, "cnpg.io/podRole": "instance"}
        spec = spec_with(labels, {"name": "postgres"}, podManagementPolicy="Parallel", replicas=1)
        return spec | {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete", "whenDeleted": "Delete"}}

    def translate(self, cluster: Cluster, custom: Document, pods: Pods) -> Translation:
        written, translation = custom.decode(_Database).spec, self.by_table(custom)
        spec = with_value(translation.spec, FIELDS["affinity"][1:], _affinity(written.affinity, translation.spec))
        spec["volumeClaimTemplates"] = [_claim("pgdata", "{pod}", written.storage)]
        if written.wal:
            spec["volumeClaimTemplates"].append(_claim("pg-wal", "{pod}-wal", written.wal))
        if custom.obj.metadata.annotations.get(_HIBERNATION) == "on":
            spec["replicas"] = 0
        # The primary is updated last and never removed, and a serial number is not used twice.
        kept = tuple(sorted(pods, key=lambda name: (_role(pods[name]) != "primary", ordinal_of(name))))
        used = frozenset(range(min(max(map(ordinal_of, kept), default=0), 10_000) + 1))
        return dataclasses.replace(
            translation,
            spec=spec,
            paths={**translation.paths, (*FIELDS["affinity"], "nodeAffinity"): ("spec", "affinity", "nodeAffinity")},
            sets=(PodSet(custom.name, dict.fromkeys(_ROLES, "replica"), kept, used),),
            settings=(translation.settings or {}) | {RESTARTED_AT: custom.obj.metadata.annotations.get(RESTARTED_AT)},
            budgets=tuple(_budgets(custom, written)),
            in_place=True,  # for labels; a new image is among the restarts
        )

    def coverage(self, custom: Document) -> Coverage:
        annotations = fields(SIMULATED, f"{_HIBERNATION} {RESTARTED_AT}", under="metadata.annotations")
        return {**super().coverage(custom), **annotations}

    def reconcile(self, run: Run) -> bool:
        """A new cluster gets a primary, and so does one that has lost it."""
        cluster, acted = run.cluster, False
        for custom in cluster.objects.all(self.traits.kind):
            pods = list(cluster.pods.of(cluster.refs.of(custom.id)))
            ready = [pod for pod in pods if pod.ready]
            if ready and not any(_is_primary(pod) and not pod.terminating for pod in pods):
                _promote(cluster, min(ready, key=lambda pod: ordinal_of(pod.name)))
                acted = True
        return acted

    def make_way(self, run: Run, waiting: list[Pod]) -> bool:
        """It switches over once every instance is ready, and no replica is left on the primary's node."""
        cluster = run.cluster
        for primary in filter(_is_primary, waiting):
            replicas = [pod for pod in cluster.pods.of(primary.cls.owner) if pod.id != primary.id]
            if all(pod.ready and pod.node != primary.node for pod in replicas):
                for pod in replicas:
                    if pod.row < 0 or not cluster.nodes[pod.row].spec.unschedulable:
                        _promote(cluster, pod)
                        return True
        return False

    def advise(self, cluster: Cluster, denial: Denial) -> str | None:
        if _CLUSTER not in denial.pod.cls.labels or not _is_its_budget(denial.budgets[0], denial.pod):
            return None
        if len(cluster.pods.of(denial.pod.cls.owner)) == 1:
            return "CloudNativePG needs a replica to switch over to. Set spec.instances to 2 or more."
        return "CloudNativePG moves one instance at a time, when all are ready and a replica is on an uncordoned node."


def _affinity(written: _Affinity, spec: Json) -> Json:
    apart = dict(written.additional_pod_anti_affinity)
    if written.enable_pod_anti_affinity:
        term = {"topologyKey": written.topology_key or HOSTNAME, "labelSelector": spec["selector"]}
        required = written.pod_anti_affinity_type == "required"
        key, own = (REQUIRED, term) if required else (PREFERRED, {"weight": 100, "podAffinityTerm": term})
        apart[key] = [own, *apart.get(key, ())]
    sides = {"nodeAffinity": written.node_affinity, "podAffinity": written.additional_pod_affinity}
    return {side: rules for side, rules in (sides | {"podAntiAffinity": apart}).items() if rules}


def _claim(volume: str, pattern: str, storage: _Storage) -> Json:
    storage_class = storage.storage_class or storage.pvc_template.get("storageClassName")
    return claim_template(volume, storage.size, storage_class, annotations={CLAIM_NAME: pattern})


def _budgets(custom: Document, spec: _Spec) -> Iterator[Json]:
    in_maintenance = spec.window.in_progress and spec.window.reuse_pvc
    if spec.enable_pdb and not (in_maintenance and spec.instances == 1):
        yield budget(custom, f"{custom.name}-primary", {_CLUSTER: custom.name, _ROLES[0]: "primary"}, 1)
    if spec.enable_pdb and spec.instances >= 3 and not in_maintenance:
        yield budget(custom, custom.name, {_CLUSTER: custom.name, _ROLES[0]: "replica"}, spec.instances - 2)


def _is_its_budget(document: Document, pod: Pod) -> bool:
    return document.name.removesuffix("-primary") == pod.cls.labels[_CLUSTER]


def _role(labels: dict[str, str]) -> str | None:
    return labels.get(_ROLES[0]) or labels.get(_ROLES[1])


def _is_primary(pod: Pod) -> bool:
    return _CLUSTER in pod.cls.labels and _role(pod.cls.labels) == "primary"


def _promote(cluster: Cluster, chosen: Pod) -> None:
    for pod in list(cluster.pods.of(chosen.cls.owner)):
        if pod.id == chosen.id or _is_primary(pod):
            labels = pod.cls.labels | dict.fromkeys(_ROLES, "primary" if pod.id == chosen.id else "replica")
            cluster.swap(pod, replace(pod, cls=dataclasses.replace(pod.cls, labels=labels)))


DECLARATION = Declaration(
    "CloudNativePG",
    hooks=[Clusters()],
    kinds=custom_kinds("postgresql.cnpg.io", "Cluster"),
    kept=keeping("imageName", "size", "storageClass", "storageClassName"),
    annotations=[_HIBERNATION],
)
