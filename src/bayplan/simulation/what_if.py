"""Would these pods fit, with these nodes added or removed? Every fork of a cluster is made here."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from bayplan.cluster.nodes import Ints, Mask
from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.controllers import daemon_set
from bayplan.kube.node import Node
from bayplan.scheduler.cycle import Cycle
from bayplan.scheduler.plugins import volume_binding
from bayplan.scheduler.profile import KUBELET
from bayplan.scheduler.scheduler import Observer, profile_for
from bayplan.simulation import editing
from bayplan.simulation.hooks import Hooks
from bayplan.simulation.run import Run
from bayplan.simulation.steps import SECONDS_BETWEEN_STEPS

MOST_PODS = 150_000  # Kubernetes' own limit for a cluster
_FIRST_FILL = 32
_FIRST_GROWTH = 500


class Unplaced(NamedTuple):
    """Pods of one class that found no node, and the cycle that says why."""

    pods: Sequence[Pod]
    cycle: Cycle


class WhatIf(Run):
    """A run on a fork, so the given cluster stays as it is.

    Settle it for the whole outcome. Where only the fit matters, `add_nodes`, `place`, `remove_nodes` and `lifted` are
    far cheaper: they ask the scheduler's filters and nobody reacts, so do not settle after them.
    """

    def __init__(
        self,
        cluster: Cluster,
        hooks: Hooks | None = None,
        seed: int = 0,
        *,
        observer: Observer | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        super().__init__(cluster.fork(), hooks or Hooks(), seed, observer=observer, progress=progress)

    def cycle(self, cls: PodClass) -> Cycle:
        """Where such a pod fits now. One of an unknown scheduler must still pass the kubelet's checks."""
        return Cycle(self.cluster, cls, profile_for(self.cluster, cls) or KUBELET)

    def add_nodes(self, samples: Sequence[Node]) -> Ints:
        """Add a node like each of these, with the DaemonSet pods that would run on it. Returns their rows."""
        cluster, first = self.cluster, len(self.cluster.nodes)
        # No real node's name has a space.
        cluster.put_nodes(node.renamed(f"new node {row}") for row, node in enumerate(samples, first))
        for workload in cluster.workloads.per_node():
            rows = np.flatnonzero(daemon_set.placement(cluster, workload).should_run[first:]) + first
            workload, newest = self.manager.with_newest(workload)
            spec = daemon_set.without_required_nodes(daemon_set.with_daemon_tolerations(newest.template.spec))
            cls = self.manager.pod_class(workload, newest, spec)
            if isinstance(cls, PodClass):
                for row in rows.tolist():
                    cluster.swap(None, Pod(cluster.next_pod_id(), workload.name, cls, 0, cluster.nodes[row].name, row))
        return np.arange(first, len(cluster.nodes))

    def place(self, pods: Sequence[Pod], choose: Callable[[Pod, Mask], int | None]) -> Unplaced | None:
        """Bind pods of one class, each to the row that `choose` takes from the feasible ones, until it takes none."""
        cluster, cycle = self.cluster, None
        for index, pod in enumerate(pods):
            if cycle is None or not cycle.reusable:
                cycle = self.cycle(pod.cls)
            row = choose(pod, cycle.feasible) if cycle.feasible.any() else None
            if row is None:
                return Unplaced(pods[index:], cycle)
            if pod.cls.claims:
                volume_binding.reserve(cluster, pod.cls, row)
            cluster.swap(cluster.pods.unbound.get(pod.id), replace(pod, node=cluster.nodes[row].name, row=row))
            cycle.placed(row)
        return None

    def remove_nodes(self, names: Sequence[str], moving: Sequence[Pod], appeal: NDArray[np.float64]) -> Unplaced | None:
        """Move these pods of theirs, largest first, to the feasible rows of most appeal. Stops at one that cannot."""
        self.cluster.remove_nodes(names)
        in_order = sorted(moving, key=lambda pod: (-pod.cls.requests.get("cpu", 0), pod.cls.owner, pod.id))
        for _, alike in groupby(in_order, key=lambda pod: pod.cls):
            if unplaced := self.place(list(alike), lambda _, feasible: int(np.where(feasible, appeal, -1).argmax())):
                return unplaced
        self.cluster.journal.clear()  # or each further fork would copy it
        return None

    @contextmanager
    def lifted(self, pod: Pod) -> Iterator[Cycle]:
        """Take a pod off its node for a while, to judge it as if it were placed now."""
        self.cluster.swap(pod, None)
        yield self.cycle(pod.cls)
        self.cluster.swap(None, pod)

    def fill(self, workload: Workload) -> bool:
        """Add replicas until one is left over, without preemption or autoscalers. False if that would never happen.

        It stops once it has added `MOST_PODS`.
        """
        cluster, nodes, batch = self.cluster, len(self.cluster.nodes), _FIRST_FILL
        most = len(cluster.pods.of(workload.ref)) + MOST_PODS
        self.scheduler.may_preempt = False
        while True:
            wanted = min(len(cluster.pods.of(workload.ref)) + batch, most)
            spec = replace(workload.spec, replicas=wanted)
            cluster.workloads[workload.ref] = dataclasses.replace(workload, spec=spec)
            self.touch([workload.ref])
            self.settle(reconcile=False)
            pods = cluster.pods.of(workload.ref)
            if len(pods) < wanted or wanted == most or any(pod.pending for pod in pods):
                return True
            if len(cluster.nodes) > nodes:
                return False
            workload, batch = cluster.workloads[workload.ref], batch * 2


class SetsReplicas:
    """Marks a platform that is left out of a `WhatIfScaled`, where it would undo the count that is being tried."""


class WhatIfScaled(WhatIf):
    """One workload's count is changed, and all else reacts as in a plan: quota, addresses, preemption, autoscalers."""

    def __init__(self, cluster: Cluster, hooks: Hooks, ref: str) -> None:
        others = [platform for platform in hooks.platforms if not isinstance(platform, SetsReplicas)]
        super().__init__(cluster, Hooks(others))
        self.ref = ref

    def running(self) -> int:
        return sum(pod.running for pod in self.cluster.pods.of(self.ref))

    def scale(self, replicas: int) -> None:
        self.cluster.now += SECONDS_BETWEEN_STEPS
        editing.scale(self, self.ref, replicas)
        self.settle()

    def grow(self, wanted: int) -> int:
        """How many run of `wanted`. The count doubles, so that an absurd one costs no more than the room there is."""
        wanted = min(wanted, MOST_PODS)
        asked = self.cluster.workloads[self.ref].spec.replicas
        while asked < wanted:
            asked = min(wanted, max(2 * asked, asked + _FIRST_GROWTH))
            self.scale(asked)
            if self.running() < asked:
                break
        return min(wanted, self.running())
