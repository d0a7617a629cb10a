"""Carrying out scale-ups when all else has settled."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Protocol

from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.controllers import node_lifecycle
from bayplan.kube.document import Document
from bayplan.kube.validation.objects import MAX_NODES
from bayplan.kube.workloads import WorkloadObject
from bayplan.platforms.autoscalers import node_pools, pending, settings
from bayplan.platforms.autoscalers.records import Hold, Launched
from bayplan.platforms.autoscalers.templates import Launch
from bayplan.simulation.draining import is_evictable, update_nodes
from bayplan.simulation.editing import live_document
from bayplan.simulation.run import Run

_GIVEN_UP = "autoscalers/given-up"


class Autoscaler(Protocol):
    name: str

    def propose(self, pods: list[Pod]) -> Launch | None:
        """The next nodes to add for some of these pending pods."""

    def explain(self, pod: Pod) -> Iterator[Hold]:
        """Why this pod gets no node."""


def has_node_autoscaler(cluster: Cluster) -> bool:
    """Whether the cluster shows cluster-autoscaler or Karpenter. It reads workloads, objects and one node label."""
    return node_pools.has_karpenter(cluster) or settings.find_settings(cluster) is not None


def autoscalers(run: Run) -> Iterator[Autoscaler]:
    """Karpenter is first, since it acts within seconds."""
    if node_pools.has_karpenter(run.cluster):
        from bayplan.platforms.autoscalers.karpenter import Karpenter

        yield Karpenter(run)
    if found := settings.find_settings(run.cluster):
        from bayplan.platforms.autoscalers.cluster_autoscaler import ClusterAutoscaler

        yield ClusterAutoscaler(run, found)


class NodeAutoscalers:
    def is_present(self, cluster: Cluster) -> bool:
        return has_node_autoscaler(cluster)

    def understands(self, document: Document) -> bool:
        return document.kind == node_pools.KIND

    def judge(self, run: Run, documents: list[Document]) -> list[Document]:
        if any(_reconfigures(run.cluster, document) for document in documents):
            pending.forget_waiting(run.cluster)
        return documents

    def reconcile(self, run: Run) -> bool:
        settings.note_if_running(run.cluster)
        acted = False
        # A StatefulSet may ask for a node at a time, more often than the simulation lets platforms take turns.
        while len(run.cluster.nodes) < MAX_NODES and _scale_up(run):
            acted = True
        return acted


def _scale_up(run: Run) -> bool:
    cluster, pods = run.cluster, pending.unschedulable(run.cluster)
    hopeless = pending.overdue(cluster, pods) | run.memos.setdefault(_GIVEN_UP, {})
    pods = [pod for pod in pods if pending.template_of(pod) not in hopeless]
    for autoscaler in autoscalers(run) if pods else ():
        if launch := autoscaler.propose(pods):
            _carry_out(run, autoscaler.name, launch, pods)
            return True
    return False


def _carry_out(run: Run, autoscaler: str, launch: Launch, pods: list[Pod]) -> None:
    cluster, names = run.cluster, []
    # DaemonSet pods tolerate a cordon, so they get their room first, as they do while a real node starts.
    for template, number in Counter(launch.templates).items():
        nodes = list(islice(template.make(run), number))
        cluster.put_nodes(map(node_lifecycle.cordoned, nodes))
        names += [node.name for node in nodes]
    run.settle()
    update_nodes(cluster, names, node_lifecycle.uncordoned)
    run.settle()
    guests = {name: list(filter(is_evictable, cluster.pods.on(cluster.nodes.rows[name]))) for name in names}
    if unused := [name for name in names if not guests[name]]:
        cluster.remove_nodes(unused)
        run.settle()
    if len(unused) == len(names):  # the estimate was wrong, and would be again
        for pod in pods:
            run.memos[_GIVEN_UP][pending.template_of(pod)] = pod
            cluster.note(pod.cls.owner, f"{autoscaler} may add nodes that its pods then do not use")
        return
    owners = tuple(dict.fromkeys(pod.cls.owner for name in names for pod in guests[name]))
    used = tuple(name for name in names if guests[name])
    run.log.records.append(Launched(autoscaler, launch.group, used, owners, launch.doubt))
    if launch.estimate:
        cluster.note(launch.group, f"estimate: {launch.estimate}")
    for pod in pods:
        if pod.seen and pod.id not in cluster.pods.unbound and not pending.waited(cluster, pod):
            cluster.note(pod.cls.owner, f"the input does not show how long it has waited; {autoscaler} is taken to act")


def _reconfigures(cluster: Cluster, document: Document) -> bool:
    if document.kind == "Deployment" and settings.runs_autoscaler(document.view(WorkloadObject).spec.template.spec):
        live = live_document(cluster, document.kind, document.ref)
        return live is None or _flags(live) != _flags(document)
    if document.kind in (node_pools.KIND, settings.KIND, "NodeGroup"):
        live = live_document(cluster, document.kind, document.ref)
        return live is None or live.data.get("spec") != document.data.get("spec")
    return False


def _flags(document: Document) -> dict[str, list[str]]:
    return {name: [flag.value for flag in uses] for name, uses in settings.read_container(document)[1].items()}
