"""How fast the real kube-scheduler binds pods, for the benchmark."""

import time
from collections.abc import Sequence

from conformance.harness import ControlPlane, HarnessError, Json, control_plane, wait_for
from conformance.harness.api import path
from conformance.harness.kubelet import Stage, stage
from conformance.objects import make


def binding_rate(nodes: Sequence[Json], deployments: Sequence[Json]) -> float:
    """Pods a second, from the first binding to the last, with the default configuration.

    Every pod exists before the scheduler starts, and no controller or kubelet competes with it for the machine.
    """
    with control_plane(controllers=(), scheduler=False, kubelet=False) as plane:
        times = sorted(place(plane, nodes, deployments).values())
    if len(times) < 2:
        raise HarnessError(f"{len(times)} pods were bound, too few to time")
    return (len(times) - 1) / (times[-1] - times[0])


def place(plane: ControlPlane, nodes: Sequence[Json], deployments: Sequence[Json]) -> dict[str, float]:
    """Create everything, then start a scheduler and wait until it has tried every pod. When each was bound, by uid."""
    api = plane.api
    namespaces = {deployment["metadata"].get("namespace", "default") for deployment in deployments}
    api.create_all(
        make("Namespace", name) for name in namespaces - {n["metadata"]["name"] for n in api.items("Namespace")}
    )
    api.create_all(nodes)
    total = sum(deployment["spec"]["replicas"] for deployment in api.create_all(deployments))
    plane.start_controllers(["deployment-controller", "replicaset-controller"])

    def all_created() -> str | None:
        plane.check()
        page = api.request("GET", f"{path('Pod')}?limit=1")
        count = len(page["items"]) + page["metadata"].get("remainingItemCount", 0)
        return str(page["metadata"]["resourceVersion"]) if count >= total else None

    version = wait_for(f"{total} pods to be created", all_created, timeout=120 + total / 10, pause=0.3)
    plane.stop("kube-controller-manager")
    plane.start_scheduler()
    bound = _follow_bindings(plane, version, total)
    plane.stop("kube-scheduler")
    return bound


def _follow_bindings(plane: ControlPlane, version: str, total: int) -> dict[str, float]:
    bound: dict[str, float] = {}
    tried: set[str] = set()
    while plane.check():
        before = version
        for event in plane.api.watch("Pod", version, seconds=120):
            pod = event["object"]
            uid, version = pod["metadata"]["uid"], pod["metadata"]["resourceVersion"]
            if stage(pod) is not Stage.QUEUED:
                tried.add(uid)
            if "nodeName" in pod["spec"]:
                bound.setdefault(uid, time.monotonic())
            if len(tried) == total:
                return bound
        if version == before:
            break
    raise HarnessError(f"the scheduler stopped after trying {len(tried)} of {total} pods")
