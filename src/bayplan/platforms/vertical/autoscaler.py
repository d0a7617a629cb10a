"""VPA's admission controller, which sizes new pods, and its updater, which evicts those that are far off."""

import dataclasses

from msgspec.structs import replace

from bayplan.cluster.memory import Slot
from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.controllers.eviction import grant_evictions
from bayplan.controllers.limit_range import container_ranges
from bayplan.kube.pod import PodSpec
from bayplan.kube.quantity import format_units
from bayplan.platforms.vertical.recommendations import Vpa, active, is_out_of_range, resized
from bayplan.simulation.run import Run

_EVICTING = ("Recreate", "Auto", "InPlaceOrRecreate")
_EVICTION_TOLERANCE = 0.5  # the share of a workload's pods that may be down at once
_TO_EVICT: Slot[dict[str, list[Pod]]] = Slot()  # by workload; fixed once a step, so that no successor is evicted


class VerticalAutoscalers:
    def is_present(self, cluster: Cluster) -> bool:
        return bool(active(cluster))

    def mutate(self, cluster: Cluster, cls: PodClass) -> PodClass:
        vpa = active(cluster).get(cluster.workloads[cls.owner].id)
        if vpa is None:
            return cls
        sized = dataclasses.replace(cls, spec=_recommended(cluster, cls, vpa))
        amounts = " and ".join(f"{format_units(name, n)} {name}" for name, n in sorted(sized.requests.items()))
        cluster.note(cls.owner, f"estimate: VerticalPodAutoscaler {vpa.document.name} has new pods request {amounts}")
        return sized

    def reconcile(self, run: Run) -> bool:
        cluster, evicted = run.cluster, False
        if _TO_EVICT not in run.memos:
            run.memos[_TO_EVICT] = _far_off(run)
        for ref, pods in run.memos[_TO_EVICT].items():
            waiting = [pod for pod in cluster.pods.still_there(pods) if not pod.terminating]
            spare = _may_evict(cluster, cluster.workloads[ref])
            turns, _ = grant_evictions(cluster, waiting)
            for pod in [pod for turn in turns for pod in turn][:spare]:
                cluster.delete(pod)
                evicted = True
        return evicted


def _recommended(cluster: Cluster, cls: PodClass, vpa: Vpa) -> PodSpec:
    ranges = container_ranges(cluster, cls.namespace)
    containers = (resized(c, vpa.advice[c.name], ranges) if c.name in vpa.advice else c for c in cls.spec.containers)
    return replace(cls.spec, containers=tuple(containers))


def _far_off(run: Run) -> dict[str, list[Pod]]:
    """Only where the step changes the VPA or its workload: the real updater has had its chance with the others."""
    cluster, found = run.cluster, {}
    for vpa in active(cluster).values():
        ref = cluster.refs.of(vpa.target)
        diffs = filter(None, map(run.log.diffs.get, (vpa.document.id, vpa.target)))
        changed = any(diff.document is None or diff.fields for diff in diffs)
        workload = cluster.workloads.get(ref)
        if changed and vpa.mode in _EVICTING and workload and workload.traits.simulated:
            found[ref] = [pod for pod in cluster.pods.of(ref) if _is_far_off(cluster, pod.cls, vpa)]
    return found


def _is_far_off(cluster: Cluster, cls: PodClass, vpa: Vpa) -> bool:
    outside = any(is_out_of_range(c, vpa.advice[c.name]) for c in cls.spec.containers if c.name in vpa.advice)
    return outside and _recommended(cluster, cls, vpa) != cls.spec


def _may_evict(cluster: Cluster, workload: Workload) -> int:
    alive = [pod for pod in cluster.pods.of(workload.ref) if not pod.terminating]
    if len(alive) < active(cluster)[workload.id].min_replicas:
        return 0
    wanted = workload.spec.replicas if workload.traits.replicated else len(alive)
    down = wanted - sum(pod.running for pod in alive)
    return max(int(wanted * _EVICTION_TOLERANCE) - down, 0 if down else 1)
