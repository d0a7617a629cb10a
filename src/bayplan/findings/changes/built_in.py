"""What a change to one of Kubernetes' own kinds amounts to."""

from functools import cached_property

from bayplan.cluster.state import Cluster
from bayplan.findings.changes import policies
from bayplan.findings.changes.configuration import config_effect
from bayplan.kube import webhooks
from bayplan.kube.admission import BINDING, POLICY
from bayplan.kube.configuration import CONFIG_KINDS
from bayplan.kube.coverage import ASK_SERVER, NONE, SIMULATED, Coverage, Effect, fields, unknown
from bayplan.kube.diff import Diff
from bayplan.kube.document import Document
from bayplan.kube.kinds import KINDS, WORKLOAD_KINDS
from bayplan.kube.well_known import NAMESPACE_NODE_SELECTOR

_ADMISSION = unknown("it may change or refuse pods, and is not run", ASK_SERVER)
_DEVICES: Coverage = {"": unknown("dynamic resource allocation is left out")}
_NODE_SETUP = unknown("it configures nodes or the scheduler, and is not read")

_BY_KIND: dict[str, Coverage] = {
    **dict.fromkeys(
        WORKLOAD_KINDS,
        {"": SIMULATED, "metadata.annotations.bayplan/*": SIMULATED}
        | fields(NONE, "revisionHistoryLimit progressDeadlineSeconds ttlSecondsAfterFinished", under="spec"),
    ),
    "Pod": {"": SIMULATED, "metadata.labels": SIMULATED},
    "Event": {"": NONE},
    "ServiceAccount": {"": SIMULATED} | fields(NONE, "secrets imagePullSecrets"),
    "Service": {"": NONE, "spec.selector": SIMULATED},
    "StorageClass": {"": SIMULATED, "metadata.annotations.storageclass*": SIMULATED},
    "CSIDriver": {"": SIMULATED, "spec.storageCapacity": unknown("the capacity that it reports is not checked")},
    "CSIStorageCapacity": {"": unknown("storage capacity is not checked")},
    "KubeSchedulerConfiguration": {"": SIMULATED, "extenders": unknown("extenders are not called")},
    "CronJob": {"": NONE} | fields(SIMULATED, "jobTemplate suspend", under="spec"),
    "ReplicationController": {"": unknown("its pods are not made or replaced")},
    "MutatingAdmissionPolicy": {"": _ADMISSION},
    "MutatingAdmissionPolicyBinding": {"": _ADMISSION},
    **dict.fromkeys(("DeviceClass", "ResourceClaim", "ResourceClaimTemplate", "ResourceSlice"), _DEVICES),
}
_NAMESPACE: Coverage = {
    "metadata.annotations.scheduler.alpha.kubernetes.io/*": unknown("the server may add it to new pods", ASK_SERVER),
    f"metadata.annotations.{NAMESPACE_NODE_SELECTOR}": SIMULATED,
    "metadata.annotations.*/inject": unknown("new pods may get other containers", ASK_SERVER),
    "metadata.annotations.openshift.io/node-selector": unknown("the server may add it to new pods", ASK_SERVER),
}
_NODE_SETUP_NAMES = ("aws-auth", "kubelet-config", "kubeadm-config")
_NODE_SETUP_KINDS = ("kind: KubeSchedulerConfiguration", "kind: KubeletConfiguration")


class BuiltInKinds:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def coverage(self, diff: Diff, document: Document) -> Coverage:
        kind = document.kind
        if kind in ("Node", "Namespace"):
            labels = {f"metadata.labels.{key}": self._label(diff, key) for key in _changed_labels(diff)}
            return {"": SIMULATED, **labels, **(_NAMESPACE if kind == "Namespace" else {})}
        if kind in webhooks.KINDS:
            return _webhooks(diff)
        if kind in (POLICY, BINDING):
            return {"": policies.effect(self._cluster, diff, document)}
        if kind == "ConfigMap" and policies.is_parameter(self._cluster, document):
            return {"": SIMULATED}
        if kind == "ConfigMap" and _sets_up_nodes(document):
            return {"": _NODE_SETUP}
        if kind in CONFIG_KINDS:
            return {"": config_effect(self._cluster, diff)}
        if kind == "CustomResourceDefinition" and diff.action == "delete":
            return {"": unknown("its objects go with it, and so do any pods that they own")}
        return _BY_KIND.get(kind) or {"": SIMULATED if kind in KINDS else NONE}

    def _label(self, diff: Diff, key: str) -> Effect:
        if diff.id.kind == "Namespace" and (configuration := self._webhook_switched_by(diff, key)):
            return unknown(f"it decides whether the webhooks of {configuration.name} see new pods", ASK_SERVER)
        domain = key.partition("/")[0]
        read_by_kubernetes = domain.endswith(("kubernetes.io", "bayplan")) and domain != "app.kubernetes.io"
        return SIMULATED if read_by_kubernetes or repr(key) in self._selectors else NONE

    def _webhook_switched_by(self, diff: Diff, key: str) -> Document | None:
        old, new = (each.obj.metadata.labels if each else {} for each in (diff.before, diff.after))
        if diff.action != "update" and key not in new:
            return None
        name = {"kubernetes.io/metadata.name": diff.id.name}
        for kind in webhooks.KINDS:
            for configuration in self._cluster.objects.all(kind):
                for selector in webhooks.namespaces_of_pods(configuration):
                    asks = any(requirement.key == key for requirement in selector.requirements)
                    if asks and selector.matches(old | name) != selector.matches(new | name):
                        return configuration
        return None

    @cached_property
    def _selectors(self) -> str:
        """All that could select by a label, as text. Finding a key where it selects nothing does no harm."""
        specs = [repr(workload.spec.template.spec) for workload in self._cluster.workloads.values()]
        for document in self._cluster.objects:
            if document.kind not in ("Node", "Namespace", "Event"):
                specs.append(repr([value for key, value in document.data.items() if key != "metadata"]))
        return "".join(specs)


def _changed_labels(diff: Diff) -> list[str]:
    return [str(field[2]) for field in diff.fields if field[:2] == ("metadata", "labels")]


def _webhooks(diff: Diff) -> Coverage:
    """A validating webhook that goes away refuses nothing, and a certificate changes no answer."""
    mutating = diff.id.kind == webhooks.MUTATING
    judged = [each for each in (diff.after, diff.before if mutating else None) if each]
    if not any(map(webhooks.sees_workloads, judged)):
        return {"": NONE}
    return {"": _ADMISSION} | fields(NONE, "clientConfig.caBundle timeoutSeconds admissionReviewVersions", "webhooks")


def _sets_up_nodes(config_map: Document) -> bool:
    named = config_map.namespace == "kube-system" and config_map.name.startswith(_NODE_SETUP_NAMES)
    return named or any(kind in str(config_map.data.get("data")) for kind in _NODE_SETUP_KINDS)
