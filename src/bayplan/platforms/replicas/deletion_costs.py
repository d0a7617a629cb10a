"""`bayplan/scale-in` in a plan: what the controller would write on pods, and when."""

from collections.abc import Iterable

from bayplan.cluster.memory import Slot
from bayplan.cluster.nodes import NodeTable
from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.kube.affinity import PreferredNodeTerm
from bayplan.kube.traits import DEPLOYMENT
from bayplan.platforms.replicas.scale_in import BY_PREFERENCE, SCALE_IN, cost_patch, deletion_cost
from bayplan.simulation.run import Run

_COSTED: Slot[tuple[str, ...]] = Slot()  # the Deployments whose pods may carry our costs
_BASED_ON: Slot[dict[str, tuple[NodeTable, tuple[PreferredNodeTerm, ...]]]] = Slot()


def takes_annotations(workload: Workload) -> bool:
    """The controller watches Deployments only, so ours do nothing on any other kind."""
    return workload.traits == DEPLOYMENT


def opted_in(workload: Workload) -> bool:
    document = workload.document if takes_annotations(workload) else None
    return document is not None and document.obj.metadata.annotations.get(SCALE_IN) == BY_PREFERENCE


class DeletionCosts:
    def is_present(self, cluster: Cluster) -> bool:
        return bool(cluster.platform_state.get(_COSTED)) or any(map(opted_in, cluster.workloads.values()))

    def pods_changed(self, run: Run, bound: list[Pod], gone: list[Pod]) -> None:
        for pod in bound:
            workload = run.cluster.workloads.get(pod.cls.owner)
            if workload and opted_in(workload):
                _write(run.cluster, _terms(workload), [pod])

    def reconcile(self, run: Run) -> bool:
        """Follow annotations, preferences and node labels. As in a real cluster, a scale-in in the same step wins."""
        cluster = run.cluster
        known = cluster.platform_state.get(_COSTED, ())
        current = tuple(ref for ref, workload in cluster.workloads.items() if opted_in(workload))
        cluster.platform_state[_COSTED] = current
        based_on = run.memos.setdefault(_BASED_ON, {})
        wrote = False
        for workload in filter(None, map(cluster.workloads.get, dict.fromkeys(known + current))):
            terms = _terms(workload) if opted_in(workload) else ()
            if based_on.get(workload.ref) != (cluster.nodes, terms):
                based_on[workload.ref] = (cluster.nodes, terms)
                written = _write(cluster, terms, list(cluster.pods.of(workload.ref)))
                _note_controller(cluster, workload, written)
                wrote |= bool(written)
        return wrote


def _terms(workload: Workload) -> tuple[PreferredNodeTerm, ...]:
    return workload.spec.template.spec.affinity.node_affinity.preferred


def _write(cluster: Cluster, terms: tuple[PreferredNodeTerm, ...], pods: Iterable[Pod]) -> list[Pod]:
    """Returns the pods that needed a write, as they were."""
    written = []
    costs: dict[int, int] = {}
    for pod in pods:
        if not pod.node or pod.row < 0 or pod.terminating:
            continue
        if pod.row not in costs:
            costs[pod.row] = deletion_cost(terms, pod.node, cluster.nodes[pod.row].labels)
        if patch := cost_patch(pod.annotations, costs[pod.row]):
            patched = {**pod.annotations, **patch}
            cluster.annotate(pod, {key: value for key, value in patched.items() if value is not None})
            written.append(pod)
    return written


def _note_controller(cluster: Cluster, workload: Workload, written: list[Pod]) -> None:
    """A running controller would have seen to the pods of a dump already."""
    as_dumped = workload.id not in cluster.last_applied
    if as_dumped and any(pod.seen and pod.seen.obj.metadata.uid and not pod.deletion_cost for pod in written):
        reason = f"estimate: its live pods lack the costs of {SCALE_IN}; the plan assumes that bayplan controller runs"
        cluster.note(workload.ref, reason)
