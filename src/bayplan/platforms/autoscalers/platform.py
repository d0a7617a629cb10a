"""How node autoscalers take part in a simulation. The rest is imported only for a cluster that has one."""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import TYPE_CHECKING, Protocol

from bayplan.cluster.memory import Slot
from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.traits import traits_of
from bayplan.kube.validation.objects import MAX_NODES
from bayplan.kube.workloads import WorkloadObject
from bayplan.platforms.autoscalers import pending, settings, starting
from bayplan.platforms.autoscalers.karpenter import api
from bayplan.platforms.autoscalers.karpenter.pools import has_karpenter
from bayplan.platforms.autoscalers.records import Hold
from bayplan.simulation.editing import live_document
from bayplan.simulation.hooks import Hooks
from bayplan.simulation.run import Run

if TYPE_CHECKING:
    from bayplan.platforms.autoscalers.templates import Launch

_FRUITLESS: Slot[set[str]] = Slot()  # groups whose new nodes took no pod


class Autoscaler(Protocol):
    name: str

    def propose(self, pods: list[Pod], skipped: Container[str]) -> list[Launch]:
        """The next nodes to add for some of these pending pods, in any group but those skipped."""

    def explain(self, pod: Pod) -> Iterator[Hold]:
        """Why this pod gets no node."""


def has_node_autoscaler(cluster: Cluster) -> bool:
    """Whether the cluster shows cluster-autoscaler or Karpenter. It reads workloads, objects and one node label."""
    return has_karpenter(cluster) or settings.find_settings(cluster) is not None


def autoscalers(run: Run) -> Iterator[Autoscaler]:
    """Karpenter is first, since it acts within seconds."""
    if has_karpenter(run.cluster):
        from bayplan.platforms.autoscalers.karpenter.provisioner import Karpenter

        yield Karpenter(run)
    if found := settings.find_settings(run.cluster):
        from bayplan.platforms.autoscalers.cluster_autoscaler import ClusterAutoscaler

        yield ClusterAutoscaler(run, found)


class NodeAutoscalers:
    def is_present(self, cluster: Cluster) -> bool:
        return has_node_autoscaler(cluster)

    def judge(self, run: Run, documents: list[Document]) -> list[Document]:
        if any(_reconfigures(run.cluster, document) for document in documents):
            pending.forget_waiting(run.cluster)
        return documents

    def reconcile(self, run: Run) -> bool:
        settings.note_if_running(run.cluster)
        found = settings.find_settings(run.cluster) if run.cluster.pods.unbound else None
        if found and starting.finish(run.cluster, found):
            return True
        acted = False
        # A StatefulSet may ask for a node at a time, more often than the simulation lets platforms take turns.
        while len(run.cluster.nodes) < MAX_NODES and (_scale_up(run) or _enforce_minimum(run)):
            acted = True
        return acted

    def would_add_node(self, fork: Cluster, hooks: Hooks, cls: PodClass) -> bool:
        """Whether one more such pod, if it fitted nowhere, would get a node."""
        pod = fork.create(cls, "one more")
        proposed = any(autoscaler.propose([pod], ()) for autoscaler in autoscalers(Run(fork, hooks, 0)))
        fork.swap(pod, None)
        return proposed


def _scale_up(run: Run) -> bool:
    pods = pending.unschedulable(run.cluster)
    overdue, fruitless = pending.overdue(run.cluster, pods), run.memos.setdefault(_FRUITLESS, set())
    pods = [pod for pod in pods if pending.template_of(pod) not in overdue]
    if not pods:
        return False
    for autoscaler in autoscalers(run):
        if launches := autoscaler.propose(pods, fruitless):
            from bayplan.platforms.autoscalers.launching import carry_out

            if not carry_out(run, autoscaler.name, launches):  # it would come to nothing again
                fruitless.update(launch.group for launch in launches)
            return True
    return False


def _enforce_minimum(run: Run) -> bool:
    found = settings.find_settings(run.cluster)
    if not (found and found.switch("enforce-node-group-min-size", default=False)):
        return False
    from bayplan.platforms.autoscalers.cluster_autoscaler import ClusterAutoscaler
    from bayplan.platforms.autoscalers.launching import carry_out

    before, launch = len(run.cluster.nodes), ClusterAutoscaler(run, found).up_to_minimum()
    if launch:
        carry_out(run, settings.NAME, [launch], keep_unused=True)
    return len(run.cluster.nodes) > before


def _reconfigures(cluster: Cluster, document: Document) -> bool:
    if traits_of(document.kind).replica_sets and settings.runs_autoscaler(
        document.view(WorkloadObject).spec.template.spec
    ):
        live = live_document(cluster, document.kind, document.ref)
        return live is None or _flags(live) != _flags(document)
    if document.kind in (api.POOL, api.EC2_CLASS, api.AUTO_CLASS, settings.KIND, "NodeGroup"):
        live = live_document(cluster, document.kind, document.ref)
        return live is None or live.data.get("spec") != document.data.get("spec")
    return False


def _flags(document: Document) -> dict[str, list[str]]:
    return {name: [flag.value for flag in uses] for name, uses in settings.read_container(document)[1].items()}
