"""The simulated cluster as a rule sees it: whole objects, in JSON. Nothing here reaches a network."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.controllers.validating import pod_object
from bayplan.kube.kinds import KINDS, WORKLOAD_KINDS, make_ref
from bayplan.kube.meta import Json
from bayplan.kube.selectors import parse_selector
from bayplan.platforms.kyverno.errors import RuleError, Unsupported
from bayplan.platforms.kyverno.patterns import like
from bayplan.simulation.editing import live_document, node_document

_PATH = re.compile(
    r"/(?:api|apis/[^/]+)/[^/]+(?:/namespaces/(?P<namespace>[^/?]+)(?=/[^?]))?/(?P<plural>[^/?]+)(?:/(?P<name>[^/?]+))?/?"
    r"(?:\?labelSelector=(?P<selector>[^&]*))?"
)
_KINDS = {kind.plural: kind.name for kind in KINDS.values()} | {"configmaps": "ConfigMap"}
# A list of more is no longer a fair price for each pod.
_MOST_LISTED = 5000


class Api:
    """For one moment of the cluster's nodes and objects."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.subject: Pod | None = None  # the pod that the request is about, which is nearly always the one asked for
        self.found: dict[tuple[str, str], Pod] = {}
        self._templates: dict[PodClass, Json] = {}

    def get(self, path: str) -> Json:
        match = _PATH.fullmatch(path)
        kind = _KINDS.get(match["plural"]) if match else None
        if match is None or kind is None:
            raise Unsupported(f"an apiCall to {path:.100}")
        namespace, name = match["namespace"] or "", match["name"]
        if name is None:
            return {"kind": f"{kind}List", "items": self._list(kind, namespace, match["selector"] or "")}
        if found := self._one(kind, namespace, name):
            return found
        if kind in ("Node", "Pod"):
            raise RuleError(f"{path} is not found")
        raise Unsupported(f"an apiCall for {make_ref(kind, namespace, name)}, which is not in the input")

    def find(self, kind: str, namespace: str, name: str) -> Iterator[Json]:
        if kind != "Pod":
            raise Unsupported(f"targets of kind {kind}")
        return self.pods(namespace, name)

    def pods(self, namespace: str, name: str) -> Iterator[Json]:
        """Those that fit two wildcards. `found` leads back from each to the simulation's own record."""
        subject = self.subject
        exact = subject is not None and (subject.cls.namespace, subject.name) == (namespace, name)
        among = [subject] if subject and exact else self._candidates(namespace)
        for pod in self.cluster.pods.still_there(among):
            if like(pod.name, name):
                self.found[pod.cls.namespace, pod.name] = pod
                yield self.pod(pod)

    def pod(self, pod: Pod) -> Json:
        if pod.seen is None and pod.cls not in self._templates:
            self._templates[pod.cls] = pod_object.as_admitted(template_pod(self.cluster, pod.cls), pod.cls)
        data = pod.seen.data if pod.seen else self._templates[pod.cls]
        own = {"name": pod.name, "namespace": pod.cls.namespace, "labels": pod.cls.labels}
        metadata = data["metadata"] | own | ({"annotations": pod.annotations} if pod.annotations else {})
        return data | {"metadata": metadata, "spec": data["spec"] | ({"nodeName": pod.node} if pod.node else {})}

    def _candidates(self, namespace: str) -> list[Pod]:
        cluster = self.cluster
        owners = (ref for ref, workload in cluster.workloads.items() if like(workload.namespace, namespace))
        pods = [pod for ref in owners for pod in cluster.pods.of(ref)]
        if len(pods) > _MOST_LISTED:
            raise Unsupported(f"a search of more than {_MOST_LISTED:,} pods for each new one")
        return pods

    def _one(self, kind: str, namespace: str, name: str) -> Json | None:
        cluster = self.cluster
        if kind == "Pod":
            return next(self.pods(namespace, name), None)
        if kind == "Node":
            node = cluster.nodes.get(name)
            return cluster.nodes.cached(("json", name), lambda: node_document(cluster, node).data) if node else None
        if kind == "ReplicaSet" and (made := self._replica_set(namespace, name)):
            return made
        document = live_document(cluster, kind, make_ref(kind, namespace, name))
        if kind == "Namespace":
            data: Json = document.data if document else {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}}
            return data | {"metadata": data["metadata"] | {"labels": cluster.namespace_labels(name)}}
        return document.data if document else None

    def _replica_set(self, namespace: str, name: str) -> Json | None:
        """A Deployment's, through which a rule gets from a pod to the Deployment."""
        owner = self.cluster.workloads.get(make_ref("Deployment", namespace, name.rpartition("-")[0]))
        if owner is None or owner.document is None:
            return None
        metadata = {"name": name, "namespace": namespace, "annotations": owner.document.obj.metadata.annotations}
        metadata |= {"labels": owner.spec.template.metadata.labels}
        references = {"ownerReferences": [pod_object.owner_reference("Deployment", owner.name)]}
        return owner.document.data | {"kind": "ReplicaSet", "metadata": metadata | references}

    def _list(self, kind: str, namespace: str, selector: str) -> list[Json]:
        cluster = self.cluster
        try:
            wanted = parse_selector(unquote(selector))
        except ValueError as error:
            raise RuleError(str(error)) from None
        if kind == "Pod":
            items = list(self.pods(namespace or "*", "*"))
        elif kind == "Node":
            items = [
                self.get(f"/api/v1/nodes/{name}")
                for name in sorted(cluster.nodes.names(cluster.nodes.matching(wanted)))
            ]
        elif kind in WORKLOAD_KINDS or not cluster.objects.has(kind):
            raise Unsupported(f"an apiCall that lists every {kind}")
        else:
            items = [each.data for each in cluster.objects.all(kind) if namespace in ("", each.namespace)]
        return [item for item in items if wanted.matches(item["metadata"].get("labels") or {})]


def template_pod(cluster: Cluster, cls: PodClass) -> Json:
    workload = cluster.workloads.get(cls.owner)
    pod = pod_object.template_pod(workload, cls) if workload else None
    if pod is None:
        raise Unsupported(f"pods of {cls.owner}, whose template is not in the input")
    return pod
