"""Trying another replica count on a fork of the cluster."""

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.simulation import editing
from bayplan.simulation.hooks import Hooks
from bayplan.simulation.run import Run
from bayplan.simulation.steps import SECONDS_BETWEEN_STEPS

_FIRST_BATCH = 500
MOST_PODS = 150_000  # Kubernetes' own limit for a cluster


class SetsReplicas:
    """Marks a platform that is left out of trials, where it would undo the count that is being tried."""


class Trial:
    """One workload's count is changed, and everything else reacts as in a plan. The given cluster stays as it is."""

    def __init__(self, cluster: Cluster, hooks: Hooks, ref: str, *, settled: bool) -> None:
        self.cluster, self.ref = cluster.fork(), ref
        others = [platform for platform in hooks.platforms if not isinstance(platform, SetsReplicas)]
        self.run = Run(self.cluster, Hooks(others, hooks.pool_of))
        if not settled:
            self.run.start()
            self.run.settle()

    def running(self) -> list[Pod]:
        return [pod for pod in self.cluster.pods.of(self.ref) if pod.running]

    def scale(self, replicas: int) -> None:
        self.cluster.now += SECONDS_BETWEEN_STEPS
        editing.scale(self.run, self.ref, replicas)
        self.run.settle()

    def grow(self, wanted: int) -> int:
        """How many run of `wanted`. The count doubles, so that an absurd one costs no more than the room there is."""
        wanted = min(wanted, MOST_PODS)
        asked = self.cluster.workloads[self.ref].spec.replicas
        while asked < wanted:
            asked = min(wanted, max(2 * asked, asked + _FIRST_BATCH))
            self.scale(asked)
            if len(self.running()) < asked:
                break
        return min(wanted, len(self.running()))


def placeable(cluster: Cluster, hooks: Hooks, ref: str, wanted: int, *, settled: bool = False) -> int:
    """How many of `wanted` replicas of a workload would run, counting those that do already.

    Quota, pod addresses, preemption and nodes that an autoscaler could add all count, as far as `hooks` model them.
    `cluster` may come straight from `loading.load`; `settled` says that it is a simulation's, which saves time.
    """
    return Trial(cluster, hooks, ref, settled=settled).grow(wanted)
