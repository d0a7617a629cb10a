"""ReplicaSet: keep a count of pods, and choose which go when there are too many."""

import math
from collections import Counter
from collections.abc import Sequence

from bayplan.cluster.pods import Pod
from bayplan.cluster.workloads import Revision, Workload
from bayplan.controllers.manager import Manager


def desired(workload: Workload) -> int:
    """Of a ReplicaSet, or of a Job, which needs no more pods than it has completions left."""
    spec = workload.spec
    if not workload.traits.finishes:
        return spec.replicas
    if workload.finished or spec.suspend:
        return 0
    if spec.completions is None:
        return 0 if workload.succeeded else spec.parallelism
    return max(min(spec.parallelism, spec.completions - workload.succeeded), 0)


def sync(manager: Manager, workload: Workload, changed: Sequence[Pod]) -> None:
    """For a ReplicaSet or Job of its own. A new template applies only to pods made from then on."""
    workload, newest = manager.with_newest(workload)
    pods = [pod for pod in manager.cluster.pods.of(workload.ref) if not pod.terminating]
    resize(manager, workload, newest, pods, desired(workload))


def resize(manager: Manager, workload: Workload, revision: Revision, pods: list[Pod], count: int) -> list[Pod]:
    """Create or delete pods until there are `count`, as far as admission lets. Returns those that there are."""
    if len(pods) > count:
        ranked = _first_to_go(manager, workload, pods)
        for pod in ranked[: len(pods) - count]:
            manager.cluster.delete(pod)
        return ranked[len(pods) - count :]
    if len(pods) == count:
        return pods
    return pods + manager.create_many(workload, manager.pod_class(workload, revision), count - len(pods))


def _first_to_go(manager: Manager, workload: Workload, pods: list[Pod]) -> list[Pod]:
    """Upstream's ranking. Node preferences play no part in it, and crowded nodes lose their pods first."""
    now, chance = manager.cluster.now, manager.rng.random
    crowding = Counter(pod.node for pod in manager.cluster.pods.of(workload.ref) if not pod.terminating)

    def rank(pod: Pod) -> tuple[float, ...]:
        ready = pod.ready_since is not None
        ready_for = 0 if pod.ready_since is None else _magnitude(now - pod.ready_since)
        order = (bool(pod.node), not pod.cannot_start, ready, pod.deletion_cost, -crowding[pod.node], ready_for)
        return (*order, -pod.restarts, 0 if ready else _magnitude(now - pod.created), chance())

    return sorted(pods, key=rank)


def _magnitude(seconds: float) -> int:
    """Ages are compared by powers of two of nanoseconds, so that pods of about the same age tie."""
    return int(math.log2(seconds * 1e9)) if seconds > 0 else -1
