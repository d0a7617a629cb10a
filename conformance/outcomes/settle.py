"""Knowing when a namespace of a real cluster has stopped changing, and what it then holds."""

import time
from collections import Counter

from conformance.harness import ControlPlane, Json, wait_for
from conformance.harness.kubelet import Stage, stage

WORKLOAD_KINDS = ("Deployment", "StatefulSet", "DaemonSet")
_STILL_SECONDS = 1.2  # longer than the scheduler's backoff, which the recorder caps at 1 s


def settle(plane: ControlPlane, namespace: str, has_quota: bool = False, timeout: float = 60) -> None:
    _await_stillness(plane, namespace, timeout)
    while has_quota:
        # A controller that quota refused retries after a backoff of up to 1,000 s. Any edit makes it retry now.
        before = plane.kubelet.last_change(namespace)
        for kind in ("ReplicaSet", "StatefulSet", "DaemonSet"):
            for owner in plane.api.items(kind, namespace):
                plane.api.patch(owner, {"metadata": {"annotations": {"example.com/retry": str(time.monotonic())}}})
        _await_stillness(plane, namespace, timeout)
        if plane.kubelet.last_change(namespace) == before:
            return


def _await_stillness(plane: ControlPlane, namespace: str, timeout: float) -> None:
    began = time.monotonic()

    def still() -> bool:
        changed = plane.kubelet.last_change(namespace)
        if time.monotonic() - max(began, changed) < _STILL_SECONDS:
            return False
        pods = plane.kubelet.pods(namespace)
        return (
            all(stage(pod) in (Stage.READY, Stage.UNSCHEDULABLE) for pod in pods)
            and _controllers_caught_up(plane, namespace, pods)
            and plane.kubelet.last_change(namespace) == changed
        )

    wait_for(f"{namespace} to settle", lambda: plane.check() and still(), timeout, pause=0.15)


def _controllers_caught_up(plane: ControlPlane, namespace: str, pods: list[Json]) -> bool:
    """Silence alone may mean a starved machine, so each controller's status must also describe the present."""
    ready = Counter(pod["metadata"]["labels"]["app"] for pod in pods if stage(pod) is Stage.READY)
    for kind in (*WORKLOAD_KINDS, "PodDisruptionBudget"):
        for obj in plane.api.items(kind, namespace):
            status, name = obj["status"], obj["metadata"]["name"]
            if status.get("observedGeneration") != obj["metadata"]["generation"]:
                return False
            if kind in ("Deployment", "StatefulSet") and status.get("readyReplicas", 0) != ready[name]:
                return False
    return True


def observe(plane: ControlPlane, namespace: str) -> dict[str, Json]:
    """Each workload's counts, by its name."""
    pods = plane.kubelet.pods(namespace)
    return {
        obj["metadata"]["name"]: _counts(obj, pods)
        for kind in WORKLOAD_KINDS
        for obj in plane.api.items(kind, namespace)
    }


def _counts(obj: Json, all_pods: list[Json]) -> Json:
    pods = [pod for pod in all_pods if pod["metadata"]["labels"]["app"] == obj["metadata"]["name"]]
    nodes = Counter(pod["spec"]["nodeName"] for pod in pods if "nodeName" in pod["spec"])
    status = obj["status"]
    if obj["kind"] == "DaemonSet":
        # As `kubectl rollout status` does, overlook a pod left on a node that has since been tainted.
        desired = status["desiredNumberScheduled"]
        complete = desired == status.get("updatedNumberScheduled", 0) == status["numberReady"]
    else:
        desired = obj["spec"]["replicas"]
        complete = desired == status.get("updatedReplicas", 0) == nodes.total()
    pending = len(pods) - nodes.total()
    return {
        "desired": desired,
        "running": nodes.total(),
        "pending": pending,
        "complete": complete and not pending,
        "nodes": dict(sorted(nodes.items())),
    }
