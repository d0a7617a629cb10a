"""The pod address duty, on the pods' side: a webhook adds the request. It never refuses a pod."""

import base64
from collections.abc import Iterable

import msgspec

from bayplan.in_cluster import logs, metrics
from bayplan.in_cluster.caches import NODE_POOLS, autoscaler_documents, documents
from bayplan.in_cluster.duty import Context, Duty
from bayplan.in_cluster.election import LEASES
from bayplan.in_cluster.records import DeploymentRecord, NodeRecord, cluster_of
from bayplan.in_cluster.work_queue import Key
from bayplan.in_cluster.writer import Subject
from bayplan.kube.document import decode_hook
from bayplan.kube.meta import Json, Model
from bayplan.kube.pod import PodObject
from bayplan.kube.resources import pod_requests
from bayplan.live.client import Resource
from bayplan.platforms.autoscalers import has_node_autoscaler
from bayplan.platforms.aws.labels import POD_IP
from bayplan.platforms.pod_ip import rules

_UNDECLARED = (
    f"{POD_IP} is not being added to pods: a node autoscaler runs here, and launches nothing for a resource that it "
    "does not know. Declare it there, then set podIP.declaredToAutoscaler."
)


class _Request(Model, frozen=True):
    uid: str
    namespace: str = ""
    operation: str = ""
    object: msgspec.Raw = msgspec.Raw(b"null")


class _Review(Model, frozen=True):
    request: _Request


class AutoscalerCheck(Duty):
    """Knows, on a standby too, whether a node autoscaler is present. The leader says so in an Event on the Lease."""

    name = "pod-ip-autoscaler"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        caches = context.caches
        self._nodes, self._deployments = caches.nodes, caches.deployments
        self._signs = (
            caches.custom(NODE_POOLS, "NodePool"),
            caches.system_object(Resource("v1", "configmaps"), "ConfigMap", "cluster-autoscaler-status"),
        )
        self._changes, self._answer = 0, (-1, True)
        self._nodes.listeners.append(self._node_changed)
        self._deployments.listeners.append(self._deployment_changed)
        for cache in self._signs:
            cache.listeners.append(lambda _old, _new: self._changed())

    def found(self) -> bool:
        changes, answer = self._changes, self._answer
        if answer[0] != changes:
            cluster = cluster_of(documents(*self._signs) + autoscaler_documents(self._deployments))
            cluster.put_nodes(each.node for each in self._nodes.all())
            answer = self._answer = (changes, has_node_autoscaler(cluster))
        return answer[1]

    def everything(self) -> Iterable[Key]:
        return [(self.context.namespace, self.context.settings.lease_name)]

    def reconcile(self, key: Key) -> None:
        if self.found():
            self.writer.event(Subject(LEASES.api_version, "Lease", key), "AutoscalerNotTold", _UNDECLARED)

    def _changed(self) -> None:
        self._changes += 1
        self.look_at(self.everything())

    def _node_changed(self, old: NodeRecord | None, new: NodeRecord | None) -> None:
        if not (old and new and old.node.labels == new.node.labels):
            self._changed()

    def _deployment_changed(self, old: DeploymentRecord | None, new: DeploymentRecord | None) -> None:
        if any(each and each.autoscaler for each in (old, new)):
            self._changed()


class Admission:
    """Answers from the caches alone. The webhook's namespaceSelector has already left out those that did not opt in."""

    def __init__(self, context: Context, autoscaler: AutoscalerCheck | None) -> None:
        self._context, self._autoscaler, self._nodes = context, autoscaler, context.caches.nodes

    def review(self, body: bytes) -> Json:
        """Raises ValueError for what is not an AdmissionReview."""
        request = msgspec.json.decode(body, type=_Review).request
        try:
            result, more = self._decide(request)
        except Exception:
            logs.fault("admitted a pod unchanged", namespace=request.namespace)
            result, more = "error", {}
        metrics.ADMISSIONS.labels(result).inc()
        response = {"uid": request.uid, "allowed": True} | more
        return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}

    def _decide(self, request: _Request) -> tuple[str, Json]:
        context, namespace = self._context, request.namespace
        pod = msgspec.json.decode(request.object, type=PodObject, dec_hook=decode_hook)
        ours = context.settings.covers(namespace) and not rules.is_exempt(namespace, context.namespace)
        needs = rules.needs_request(pod.spec, pod_requests(pod.spec), pod.metadata.labels, pod.metadata.annotations)
        if not (ours and needs and request.operation == "CREATE"):
            return "skipped", {}
        if not context.caches.listed:
            return "not-ready", {}
        if self._autoscaler and self._autoscaler.found():
            return "autoscaler-not-told", {"warnings": [_UNDECLARED]}
        if context.settings.dry_run:
            logs.info(f"would add {POD_IP}", namespace=namespace, pod=pod.metadata.name or pod.metadata.generate_name)
            return "dry-run", {}
        if not self._nodes.count(_advertises, True):  # if the nodes cannot be written, the pod would wait for ever
            return "not-ready", {}
        patch = msgspec.json.encode(request_patch(msgspec.json.decode(request.object)))
        return "added", {"patchType": "JSONPatch", "patch": base64.b64encode(patch).decode()}


def request_patch(pod: Json) -> list[Json]:
    """The first container asks for the whole pod. An extended resource needs a limit that equals its request."""
    resources = pod["spec"]["containers"][0].get("resources") or {}
    asking = {side: (resources.get(side) or {}) | {POD_IP: "1"} for side in ("requests", "limits")}
    return [{"op": "add", "path": "/spec/containers/0/resources", "value": resources | asking}]


def _advertises(record: NodeRecord) -> bool | None:
    return rules.advertised(record.node) is not None or None
