"""Strimzi: a Kafka's node pools, their one budget, and Drain Cleaner."""

import dataclasses
from collections.abc import Iterator

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.cluster.translation import PodSet, Translation
from bayplan.controllers.eviction import Denial
from bayplan.controllers.stateful_set import ordinal_of
from bayplan.kube import webhooks
from bayplan.kube.coverage import NONE, SIMULATED, Coverage, fields, unknown
from bayplan.kube.document import Document
from bayplan.kube.kinds import ObjectId, make_ref
from bayplan.kube.meta import Json, Labels, Model, value_at, with_value
from bayplan.kube.traits import STATEFUL_SET
from bayplan.kube.trees import mappings_under
from bayplan.platforms.declaration import Declaration, custom_kinds
from bayplan.platforms.operators.workload_kind import (
    WorkloadKind,
    claim_template,
    custom_traits,
    keeping,
    spec_with,
    under_spec,
)
from bayplan.platforms.programs import Program
from bayplan.simulation.operators import Pods, budget
from bayplan.simulation.run import Run

_KAFKA, _POOL = "Kafka.kafka.strimzi.io", "KafkaNodePool.kafka.strimzi.io"
_CLUSTER, _POOL_NAME, _NAME = "strimzi.io/cluster", "strimzi.io/pool-name", "strimzi.io/name"
_CLEANER = "drain-cleaner"
_IN_POD = ("affinity", "tolerations", "topologySpreadConstraints", "priorityClassName", "schedulerName")
_INHERITED = ("resources", "template", "jvmOptions")
_RESTARTS = ("version", "image", "listeners", "authorization", "config", "metricsConfig")
_DRAINS_KAFKA, _NAMESPACES, _DENIES = _VARIABLES = (
    "STRIMZI_DRAIN_KAFKA",
    "STRIMZI_DRAIN_NAMESPACES",
    "STRIMZI_DENY_EVICTION",
)


class _Volume(Model, frozen=True, rename={"storage_class": "class"}):
    type: str = ""
    id: int = 0
    size: str = ""
    storage_class: str | None = None
    volumes: "tuple[_Volume, ...]" = ()


class _Spec(Model, frozen=True):
    replicas: int = 0
    storage: _Volume = _Volume()


class _Status(Model, frozen=True):
    node_ids: tuple[int, ...] = ()


class _Pool(Model, frozen=True):
    spec: _Spec = _Spec()
    status: _Status = _Status()


class NodePools(WorkloadKind):
    traits = custom_traits(STATEFUL_SET, _POOL, owns_pods=True)._replace(hash_label="")
    reads_others = True
    table = {
        **under_spec("replicas resources"),
        **{name: f"spec.template.pod.{name}" for name in _IN_POD},
        "labels": "spec.template.pod.metadata.labels",
        "annotations": "spec.template.pod.metadata.annotations",
    }
    handled = "storage"
    restarts = "roles jvmOptions template.kafkaContainer template.pod.securityContext template.pod.imagePullSecrets"
    harmless = "template.perPod* template.podSet template.persistentVolumeClaim"

    def defaults(self, custom: Document) -> Json:
        labels = _shared_labels(_kafka_name(custom)) | {_POOL_NAME: custom.name}
        return spec_with(labels, {"name": "kafka"}, podManagementPolicy="Parallel")

    def translate(self, cluster: Cluster, custom: Document, pods: Pods) -> Translation:
        name, written = _kafka_name(custom), custom.decode(_Pool)
        kafka = cluster.objects.get(_KAFKA, make_ref(_KAFKA, custom.namespace, name))
        shared = {
            key: value_at(kafka.data, ("spec", "kafka", key)) if kafka else None for key in _INHERITED + _RESTARTS
        }
        inherited = [key for key in _INHERITED if shared[key] and not value_at(custom.data, ("spec", key))]
        data = custom.data
        for key in inherited:
            data = with_value(data, ("spec", key), shared[key])
        translation = self.by_table(Document.of(data))
        pools = _pools(cluster, custom.namespace, name)
        taken = {each for pool in pools if pool.name != custom.name for each in pool.decode(_Pool).status.node_ids}
        prefix = f"{name}-{custom.name}"
        kept = {*pods, *(f"{prefix}-{each}" for each in written.status.node_ids)}
        return dataclasses.replace(
            translation,
            spec=translation.spec | {"volumeClaimTemplates": list(_claims(written.spec.storage))},
            # An edit to the pool would take the place of all that it inherits there.
            paths={field: path for field, path in translation.paths.items() if path[1] not in inherited},
            settings=(translation.settings or {}) | {key: shared[key] for key in _RESTARTS},
            sets=(PodSet(prefix, kept=tuple(sorted(kept, key=ordinal_of)), skipped=frozenset(taken)),),
            budgets=(_budget(kafka, pools),) if kafka else (),
        )

    def owner_name(self, child: ObjectId, labels: Labels) -> str:
        return labels.get(_POOL_NAME, "") if child.kind.startswith("StrimziPodSet") else ""

    def make_way(self, run: Run, waiting: list[Pod]) -> bool:
        """Drain Cleaner has the operator restart the pod, which it does when the Kafka's other pods are ready."""
        cluster = run.cluster
        for pod in filter(_is_kafka, waiting):
            settings = _drain_cleaner(cluster, pod)
            peers = [each for each in cluster.pods if each.id != pod.id and _are_peers(each, pod)] if settings else []
            if settings and all(each.ready for each in peers):
                if settings.get(_DENIES) != "false":
                    cluster.note(pod.cls.owner, "Drain Cleaner denies the eviction, so the drain may need a second run")
                cluster.delete(pod)
                return True
        return False

    def advise(self, cluster: Cluster, denial: Denial) -> str | None:
        if not _is_kafka(denial.pod) or denial.budgets[0].name != denial.pod.cls.labels.get(_NAME):
            return None
        if denial.status.healthy < denial.status.expected or _drain_cleaner(cluster, denial.pod):
            return "Strimzi moves a pod only when the Kafka's others are ready."
        return (
            "Strimzi keeps this budget, and one that allows no eviction is meant for its Drain Cleaner. Install that."
        )


def _kafka_name(pool: Document) -> str:
    return pool.obj.metadata.labels.get(_CLUSTER) or "kafka"


def _shared_labels(kafka: str) -> Labels:
    return {_CLUSTER: kafka, "strimzi.io/kind": "Kafka", _NAME: f"{kafka}-kafka"}


def _pools(cluster: Cluster, namespace: str, kafka: str) -> list[Document]:
    return [each for each in cluster.objects.all(_POOL) if (each.namespace, _kafka_name(each)) == (namespace, kafka)]


def _claims(storage: _Volume) -> Iterator[Json]:
    for volume in storage.volumes or (storage,):
        if volume.type == "persistent-claim":
            yield claim_template(f"data-{volume.id}" if storage.volumes else "data", volume.size, volume.storage_class)


def _budget(kafka: Document, pools: list[Document]) -> Json:
    at = ("spec", "kafka", "template", "podDisruptionBudget", "maxUnavailable")
    unavailable = value_at(kafka.data, at)
    if not isinstance(unavailable, int | None):
        raise kafka.error("expected a whole number", at)
    needed = sum(pool.decode(_Pool).spec.replicas for pool in pools) - (1 if unavailable is None else unavailable)
    return budget(kafka, f"{kafka.name}-kafka", _shared_labels(kafka.name), max(needed, 0))


def _is_kafka(pod: Pod) -> bool:
    return pod.cls.labels.get(_NAME, "").endswith(("-kafka", "-zookeeper"))


def _are_peers(one: Pod, other: Pod) -> bool:
    return one.cls.namespace == other.cls.namespace and one.cls.labels.get(_NAME) == other.cls.labels[_NAME]


def _drain_cleaner(cluster: Cluster, pod: Pod) -> Json | None:
    """Its settings, if it runs and looks after this pod."""
    configurations = cluster.objects.all(webhooks.VALIDATING)
    if configurations and not any(_CLEANER in each.name for each in configurations):
        return None
    for workload in cluster.workloads.values():
        if any(_CLEANER in container.image for container in workload.spec.template.spec.containers):
            pods = [each for each in cluster.pods.of(workload.ref) if not each.pending]
            document = workload.document or next((each.seen for each in pods if each.seen), None)
            variables = mappings_under(document.data["spec"], "env") if document else ()
            settings = {_NAMESPACES: "*"} | {str(each.get("name")): str(each.get("value") or "") for each in variables}
            watched = {each.strip() for each in (settings[_NAMESPACES] or "*").split(",")}
            if pods and settings.get(_DRAINS_KAFKA) != "false" and watched & {"*", pod.cls.namespace}:
                return settings
    return None


def _coverage(cluster: Cluster, document: Document) -> Coverage:
    if document.kind != _KAFKA or not _pools(cluster, document.namespace, document.name):
        return {}
    if not cluster.has(document.id):
        return {"": unknown("its node pools' pods go with it")}
    read = " ".join(("resources", "jvmOptions", "template.pod", "template.podDisruptionBudget", *_RESTARTS))
    return {
        "": SIMULATED,
        "spec": unknown("Strimzi's pods other than the node pools' are not simulated"),
        "spec.kafka": unknown("whether it restarts the brokers is not known"),
        **fields(SIMULATED, read, under="spec.kafka"),
        **fields(NONE, "logging quotas metadataVersion", under="spec.kafka"),
        **fields(NONE, "maintenanceTimeWindows clientsCa clusterCa", under="spec"),
    }


_KEPT = keeping("size", "class")
DECLARATION = Declaration(
    "Strimzi",
    hooks=[NodePools()],
    kinds=custom_kinds("kafka.strimzi.io", "Kafka", "KafkaNodePool"),
    coverage=_coverage,
    kept=_KEPT._replace(pod_specs=()),  # its `template` is no pod's
    programs=[Program(lambda name, image: _CLEANER in image, variables=_VARIABLES)],
)
