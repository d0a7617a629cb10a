"""A small client for an API server on 127.0.0.1. Threads may share one."""

import http.client
import queue
import ssl
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from conformance.harness.waiting import HarnessError

Json = dict[str, Any]

HOST = "127.0.0.1"
_NAMESPACED = {
    "v1": "Pod Service ServiceAccount ConfigMap Event LimitRange ResourceQuota PersistentVolumeClaim",
    "apps/v1": "Deployment ReplicaSet DaemonSet StatefulSet ControllerRevision",
    "batch/v1": "Job",
    "policy/v1": "PodDisruptionBudget",
    "coordination.k8s.io/v1": "Lease",
    "rbac.authorization.k8s.io/v1": "Role RoleBinding",
}
_CLUSTER_WIDE = {
    "v1": "Namespace Node PersistentVolume",
    "scheduling.k8s.io/v1": "PriorityClass",
    "node.k8s.io/v1": "RuntimeClass",
    "storage.k8s.io/v1": "StorageClass CSINode CSIDriver",
    "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding",
    "admissionregistration.k8s.io/v1": "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
}
_NAMESPACED_KINDS = {kind for kinds in _NAMESPACED.values() for kind in kinds.split()}
API_VERSIONS = {
    kind: version
    for table in (_NAMESPACED, _CLUSTER_WIDE)
    for version, kinds in table.items()
    for kind in kinds.split()
}


class ApiError(HarnessError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


def path(kind: str, namespace: str = "", name: str = "") -> str:
    version = API_VERSIONS[kind]
    parts = (
        "/api" if version == "v1" else "/apis",
        version,
        f"namespaces/{namespace}" if namespace and kind in _NAMESPACED_KINDS else "",
        f"{kind[:-1].lower()}ies" if kind.endswith("y") else kind.lower() + ("es" if kind.endswith("s") else "s"),
        name,
    )
    return "/".join(part for part in parts if part)


def path_of(obj: Json) -> str:
    return path(obj["kind"], obj["metadata"].get("namespace", "default"), obj["metadata"]["name"])


class Api:
    def __init__(self, port: int, authority: Path, token: str) -> None:
        self._port = port
        self._tls = ssl.create_default_context(cafile=authority)
        self._authorization = {"Authorization": f"Bearer {token}"}
        self._idle: queue.SimpleQueue[http.client.HTTPSConnection] = queue.SimpleQueue()

    def request(self, method: str, url: str, body: Json | None = None) -> Json:
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        payload = None if body is None else msgspec.json.encode(body)
        try:
            connection = self._idle.get_nowait()
        except queue.Empty:
            connection = self._connect()
        try:
            connection.request(method, url, payload, self._authorization | {"Content-Type": media})
            response = connection.getresponse()
            data = response.read()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            self.close()  # the server went away, so the idle connections are dead too
            raise ApiError(0, f"{method} {url}: {error!r}") from error
        self._idle.put(connection)
        answer: Json = msgspec.json.decode(data) if data.startswith(b"{") else {"message": data.decode()}
        if response.status >= 400:
            raise ApiError(response.status, f"{method} {url}: {answer.get('message')}")
        return answer

    def get(self, kind: str, namespace: str, name: str) -> Json:
        return self.request("GET", path(kind, namespace, name))

    def items(self, kind: str, namespace: str = "") -> list[Json]:
        header = {"apiVersion": API_VERSIONS[kind], "kind": kind}
        return [header | item for item in self.request("GET", path(kind, namespace))["items"]]

    def create(self, obj: Json) -> Json:
        return self.request("POST", path(obj["kind"], obj["metadata"].get("namespace", "default")), obj)

    def create_all(self, objects: Iterable[Json]) -> list[Json]:
        """Several at a time, so in no particular order."""
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(self.create, objects))

    def patch(self, obj: Json, changes: Json, subresource: str = "") -> Json:
        """A JSON merge patch: lists are replaced, and None removes a key."""
        return self.request("PATCH", f"{path_of(obj)}/{subresource}".rstrip("/"), changes)

    def delete(self, obj: Json, grace_seconds: int = 0) -> None:
        self.request("DELETE", path_of(obj), {"gracePeriodSeconds": grace_seconds})

    def delete_all(self, kind: str, namespace: str = "") -> None:
        self.request("DELETE", path(kind, namespace), {"gracePeriodSeconds": 0})

    def watch(self, kind: str, since: str, seconds: int = 3600) -> Iterator[Json]:
        """Events after the resource version `since`, for at most `seconds`."""
        url = f"{path(kind)}?watch=1&resourceVersion={since}&timeoutSeconds={seconds}"
        try:
            with closing(self._connect(timeout=None)) as connection:
                connection.request("GET", url, None, self._authorization)
                for line in connection.getresponse():
                    event: Json = msgspec.json.decode(line)
                    if event.get("type", "ERROR") == "ERROR":
                        return
                    yield event
        except (OSError, http.client.HTTPException, msgspec.DecodeError) as error:
            raise ApiError(0, f"watch of {kind}: {error!r}") from error

    def close(self) -> None:
        try:
            while True:
                self._idle.get_nowait().close()
        except queue.Empty:
            return

    def _connect(self, timeout: float | None = 120) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(HOST, self._port, context=self._tls, timeout=timeout)
