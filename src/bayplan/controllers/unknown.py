"""A controller that nothing is known of. It is assumed to bring back each pod that it loses, as the pod was."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from bayplan.cluster.pods import Pod
from bayplan.cluster.workloads import Workload
from bayplan.controllers.manager import Manager
from bayplan.kube.node import HOSTNAME
from bayplan.scheduler.plugins.node_affinity import named_nodes


def sync(manager: Manager, workload: Workload, changed: Sequence[Pod]) -> None:
    cluster = manager.cluster
    present = {pod.id: pod for pod in cluster.pods.of(workload.ref)}
    missing = workload.spec.replicas - sum(not pod.terminating for pod in present.values())
    if workload.traits.node_bound:
        spec = replace(workload.spec, replicas=workload.spec.replicas - missing)
        cluster.workloads[workload.ref] = dataclasses.replace(workload, spec=spec)
        return
    for pod in {pod.id: pod for pod in changed}.values():
        # A pod with volumes must let go of them first. Any other is replaced as soon as it begins to stop.
        is_gone = pod.id not in present
        is_due = is_gone if pod.cls.claims or not pod.terminating else not is_gone
        if missing > 0 and is_due and not _is_pinned(pod):
            manager.create(workload, pod.cls, pod.name if is_gone else "")
            missing -= 1


def _is_pinned(pod: Pod) -> bool:
    """Its controller chose the node, and would choose again."""
    return HOSTNAME in pod.cls.spec.node_selector or bool(named_nodes(pod.cls.spec))
