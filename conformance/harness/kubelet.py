"""A stand-in for every node's kubelet: bound pods are ready at once, and deleted pods go a moment later."""

import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from enum import Enum, auto

from conformance.harness.api import Api, ApiError, Json, path, path_of


class Stage(Enum):
    QUEUED = auto()
    UNSCHEDULABLE = auto()
    STARTING = auto()
    READY = auto()
    TERMINATING = auto()


def stage(pod: Json) -> Stage:
    if "deletionTimestamp" in pod["metadata"]:
        return Stage.TERMINATING
    conditions = {c["type"]: c["status"] for c in pod["status"].get("conditions", ())}
    if "nodeName" in pod["spec"]:
        return Stage.READY if conditions.get("Ready") == "True" else Stage.STARTING
    return Stage.UNSCHEDULABLE if "PodScheduled" in conditions else Stage.QUEUED


def running_status(since: datetime) -> Json:
    stamp = since.strftime("%Y-%m-%dT%H:%M:%SZ")
    conditions = [{"type": name, "status": "True", "lastTransitionTime": stamp} for name in ("PodScheduled", "Ready")]
    return {"phase": "Running", "startTime": stamp, "conditions": conditions}


class Kubelet:
    """Deletions finish once their namespace has been still for `linger` seconds.

    Real pods take longer to stop than controllers take to react. Waiting for stillness, not for a fixed time, keeps
    that order on a busy machine.
    """

    def __init__(self, api: Api, linger: float = 0.6) -> None:
        self._api = api
        self._linger = linger
        self._lock = threading.Lock()
        self._pods: dict[str, dict[str, Json]] = defaultdict(dict)  # by namespace, then uid
        self._changed: dict[str, float] = defaultdict(float)
        self._stopped = threading.Event()
        self._writers = ThreadPoolExecutor(4)

    def start(self) -> None:
        for loop in (self._follow, self._finish_deletions):
            threading.Thread(target=loop, daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            self._stopped.set()
        self._writers.shutdown(wait=False, cancel_futures=True)

    def pods(self, namespace: str) -> list[Json]:
        with self._lock:
            return list(self._pods[namespace].values())

    def last_change(self, namespace: str) -> float:
        """When a pod last came, went or changed stage, by `time.monotonic`."""
        with self._lock:
            return self._changed[namespace]

    def _follow(self) -> None:
        while not self._stopped.wait(0.1):
            with suppress(ApiError):  # the API server may be restarting: list again
                listing = self._api.request("GET", path("Pod"))
                with self._lock:
                    self._pods.clear()
                for pod in listing["items"]:
                    self._see({"kind": "Pod"} | pod, gone=False)
                for event in self._api.watch("Pod", listing["metadata"]["resourceVersion"]):
                    self._see(event["object"], gone=event["type"] == "DELETED")

    def _see(self, pod: Json, gone: bool) -> None:
        namespace, uid = pod["metadata"]["namespace"], pod["metadata"]["uid"]
        with self._lock:
            before = self._pods[namespace].pop(uid, None)
            if not gone:
                self._pods[namespace][uid] = pod
            if gone or before is None or stage(before) != stage(pod):
                self._changed[namespace] = time.monotonic()
                if not gone and stage(pod) is Stage.STARTING and not self._stopped.is_set():
                    self._writers.submit(self._make_ready, pod)

    def _make_ready(self, pod: Json) -> None:
        # The uid keeps the patch off a StatefulSet's next pod of the same name.
        changes = {"metadata": {"uid": pod["metadata"]["uid"]}, "status": running_status(datetime.now(UTC))}
        with suppress(ApiError):
            self._api.patch(pod, changes, "status")

    def _finish_deletions(self) -> None:
        while not self._stopped.wait(0.1):
            for pod in self._due():
                options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
                with suppress(ApiError):
                    self._api.request("DELETE", path_of(pod), options)

    def _due(self) -> list[Json]:
        still_since = time.monotonic() - self._linger
        with self._lock:
            still = [pods.values() for name, pods in self._pods.items() if self._changed[name] < still_since]
            return [pod for pods in still for pod in pods if "deletionTimestamp" in pod["metadata"]]
