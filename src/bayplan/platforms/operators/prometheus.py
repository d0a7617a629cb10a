"""The Prometheus operator's Prometheus and Alertmanager: a StatefulSet for each shard."""

import dataclasses

from bayplan.cluster.state import Cluster
from bayplan.cluster.translation import PodSet, Translation
from bayplan.kube.document import Document
from bayplan.kube.kinds import ObjectId
from bayplan.kube.meta import Json, Labels, Model, value_at, with_value
from bayplan.kube.patch import three_way
from bayplan.kube.pod import Container, Resources
from bayplan.kube.traits import STATEFUL_SET
from bayplan.kube.trees import mappings
from bayplan.platforms.declaration import Declaration, custom_kinds
from bayplan.platforms.operators.workload_kind import WorkloadKind, custom_traits, keeping, spec_with, under_spec
from bayplan.simulation.operators import Pods

_SHARD = "operator.prometheus.io/shard"
_MOST_SHARDS = 1000
_RELOADER = {"cpu": "10m", "memory": "50Mi"}
_CONTAINERS = ("template", "spec", "containers")


class _Storage(Model, frozen=True):
    volume_claim_template: Json | None = None
    empty_dir: Json | None = None
    ephemeral: Json | None = None


class _Spec(Model, frozen=True):
    replicas: int = 1
    shards: int = 1
    resources: Resources = Resources()
    containers: tuple[Container, ...] = ()
    thanos: Json | None = None
    storage: _Storage = _Storage()


class _Custom(Model, frozen=True):
    spec: _Spec = _Spec()


class Prometheus(WorkloadKind):
    program = "prometheus"
    traits = custom_traits(STATEFUL_SET, "Prometheus.monitoring.coreos.com")._replace(sharded=True)
    table = {
        **under_spec("replicas resources image nodeSelector affinity tolerations topologySpreadConstraints"),
        **under_spec("priorityClassName schedulerName hostNetwork initContainers volumes minReadySeconds"),
        "labels": "spec.podMetadata.labels",
        "annotations": "spec.podMetadata.annotations",
    }
    handled = "shards containers storage.volumeClaimTemplate storage.emptyDir"
    restarts = (
        "version tag sha baseImage imagePullPolicy imagePullSecrets retention retentionSize walCompression logLevel "
        "logFormat externalUrl routePrefix listenLocal portName enableAdminAPI enableFeatures enableOTLPReceiver "
        "enableRemoteWriteReceiver additionalArgs query secrets configMaps volumeMounts securityContext thanos "
        "serviceAccountName automountServiceAccountToken hostAliases dnsPolicy dnsConfig additionalPeers configSecret "
        "terminationGracePeriodSeconds disableCompaction"
    )
    harmless = (
        "*Selector *Interval *Timeout *Limit *LabelName externalLabels alerting remoteRead remoteWrite rules tsdb "
        "additional*Configs scrape* serviceDiscoveryRole overrideHonor* ignoreNamespaceSelectors exemplars "
        "enforced* excludedFromEnforcement alertmanagerConfiguration alertmanagerConfigMatcherStrategy"
    )

    def defaults(self, custom: Document) -> Json:
        labels = {
            "app.kubernetes.io/name": self.program,
            "app.kubernetes.io/instance": custom.name,
            "app.kubernetes.io/managed-by": "prometheus-operator",
            self.program: custom.name,
        }
        reloader = {"name": "config-reloader", "resources": {"requests": _RELOADER, "limits": _RELOADER}}
        return spec_with(labels, {"name": self.program}, reloader, podManagementPolicy="Parallel")

    def translate(self, cluster: Cluster, custom: Document, pods: Pods) -> Translation:
        written, translation = custom.decode(_Custom).spec, self.by_table(custom)
        if written.shards > _MOST_SHARDS:
            raise custom.error(f"must be at most {_MOST_SHARDS}", ("spec", "shards"))
        sets = tuple(self._shard(custom, index) for index in range(max(written.shards, 1)))
        containers = {each["name"]: each for each in value_at(translation.spec, _CONTAINERS)}
        if written.thanos is not None:
            containers["thanos-sidecar"] = {"name": "thanos-sidecar", "resources": written.thanos.get("resources")}
        for patch in mappings(value_at(custom.data, ("spec", "containers"))):
            name = str(patch.get("name", ""))
            containers[name] = three_way(containers.get(name, {}), {}, patch, strategic=True)
        spec = with_value(translation.spec, _CONTAINERS, list(containers.values()))
        spec["replicas"] = written.replicas * len(sets)
        storage = written.storage
        if storage.volume_claim_template and storage.empty_dir is None and storage.ephemeral is None:
            defaults = {"metadata": {"name": f"{sets[0].prefix}-db"}, "spec": {"accessModes": ["ReadWriteOnce"]}}
            spec["volumeClaimTemplates"] = [three_way(defaults, {}, storage.volume_claim_template, strategic=False)]
        paths = {**translation.paths, ("spec", "volumeClaimTemplates", 0): ("spec", "storage", "volumeClaimTemplate")}
        return dataclasses.replace(translation, spec=spec, paths=paths, sets=sets)

    def _shard(self, custom: Document, index: int) -> PodSet:
        prefix = f"{self.program}-{custom.name}" + (f"-shard-{index}" if index else "")
        return PodSet(prefix, {"operator.prometheus.io/name": custom.name, _SHARD: str(index)})

    def owner_name(self, child: ObjectId, labels: Labels) -> str:
        is_its_own = child.kind == "StatefulSet" and child.name.startswith(f"{self.program}-")
        return labels.get(self.program, "") if is_its_own else ""


class Alertmanager(Prometheus):
    program = "alertmanager"
    traits = custom_traits(STATEFUL_SET, "Alertmanager.monitoring.coreos.com")

    def translate(self, cluster: Cluster, custom: Document, pods: Pods) -> Translation:
        translation = super().translate(cluster, custom, pods)
        memory = (*_CONTAINERS, 0, "resources", "requests", "memory")
        spec = with_value(translation.spec, memory, value_at(translation.spec, memory) or "200Mi")
        return dataclasses.replace(translation, spec=spec)

    def _shard(self, custom: Document, index: int) -> PodSet:
        return super()._shard(custom, index)._replace(labels={})


DECLARATION = Declaration(
    "Prometheus operator",
    hooks=[Prometheus(), Alertmanager()],
    kinds=custom_kinds("monitoring.coreos.com", "Prometheus", "Alertmanager"),
    kept=keeping(),
)
