"""Fargate: admission routes a pod to its scheduler, which makes a node for that pod alone."""

import dataclasses
from collections.abc import Callable

from msgspec.structs import replace

from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.storage import claim_refs
from bayplan.kube.document import Document
from bayplan.kube.meta import ObjectMeta
from bayplan.kube.node import HOSTNAME, ZONE, Node, NodeSpec, NodeStatus
from bayplan.kube.pod import DEFAULT_SCHEDULER, PodObject
from bayplan.kube.quantity import Quantity
from bayplan.kube.taints import Taint
from bayplan.platforms.aws.labels import COMPUTE_TYPE, FARGATE_PROFILE, FARGATE_SCHEDULER
from bayplan.platforms.eks import fargate_profiles as profiles
from bayplan.platforms.eks.fargate_pods import GIB, NODE_LABELS, size_for, unsupported
from bayplan.results.words import listed
from bayplan.simulation.draining import drain
from bayplan.simulation.run import Run

CAPACITY = "CapacityProvisioned"
_NODE_CRITICAL = 2_000_001_000  # which is why not even a DaemonSet's pod can preempt one
_TAINT = Taint(COMPUTE_TYPE, "NoSchedule", "fargate")
_INFERRED = "estimate: its selectors were guessed from its pods; add the JSON of aws eks describe-fargate-profile"


def is_fargate(node: Node) -> bool:
    return node.labels.get(COMPUTE_TYPE) == "fargate"


def billed_size(cluster: Cluster, node: Node) -> str:
    """That of its pod, as the size that the node reports is unrelated. Empty if the pod is not known."""
    for pod in cluster.pods.on(cluster.nodes.rows[node.name]):
        if pod.node:
            return pod.annotations.get(CAPACITY) or str(size_for(pod.cls) or "")
    return ""


class Fargate:
    def is_present(self, cluster: Cluster) -> bool:
        # Pods that were routed to Fargate outlast their profile.
        return cluster.objects.has(profiles.KIND) or "fargate" in cluster.nodes.label(COMPUTE_TYPE).code_of

    def expand(self, documents: list[Document], note: Callable[[str, str], None]) -> list[Document]:
        if not any(document.kind == "Node" and is_fargate(document.view(Node)) for document in documents):
            return documents
        pods = [document for document in documents if document.kind == "Pod"]
        guessed = profiles.inferred(pods, [document.name for document in documents if document.kind == profiles.KIND])
        for document in guessed:
            note(f"fargateprofile/{document.name}", _INFERRED)
        occupied = {pod.view(PodObject).spec.node_name for pod in pods}
        return [_full(d) if d.kind == "Node" and d.name not in occupied else d for d in documents] + guessed

    def mutate(self, cluster: Cluster, cls: PodClass) -> PodClass:
        spec = cls.spec
        stays = cls.daemon or spec.node_name or cls.annotations.get(COMPUTE_TYPE) == "ec2"
        if stays or spec.scheduler_name not in (DEFAULT_SCHEDULER, FARGATE_SCHEDULER):
            return cls
        name = _profile(cluster, cls)
        if name is None:
            return cls
        size = size_for(cls)
        return dataclasses.replace(
            cls,
            labels=cls.labels | {FARGATE_PROFILE: name},
            annotations=cls.annotations | ({CAPACITY: str(size)} if size else {}),
            spec=replace(spec, scheduler_name=FARGATE_SCHEDULER, priority=_NODE_CRITICAL),
        )

    def place(self, run: Run, pods: list[Pod]) -> None:
        cluster = run.cluster
        ours = [pod for pod in pods if pod.cls.spec.scheduler_name == FARGATE_SCHEDULER]
        samples = {pod.cls: pod for pod in ours if not pod.cls.spec.scheduling_gates}
        able = {cls for cls, pod in samples.items() if self.explain(cluster, pod) is None}
        for cls in (cls for cls in samples if cls in able and not all(map(cluster.storage.driver, claim_refs(cls)))):
            cluster.note(cls.owner, "its volumes are taken to be EFS; Fargate mounts that, but not EBS")
        if placed := [pod for pod in ours if pod.cls in able]:
            zones = _zones(cluster)
            nodes = [_node_for(pod, zones) for pod in placed]
            cluster.put_nodes(nodes)
            for pod, node in zip(placed, nodes, strict=True):
                cluster.bind(pod, cluster.nodes.rows[node.name])

    def explain(self, cluster: Cluster, pod: Pod) -> str | None:
        if pod.cls.spec.scheduler_name != FARGATE_SCHEDULER:
            return None
        if problems := unsupported(cluster, pod.cls):
            return f"Fargate does not support {listed(each.what for each in problems)}"
        if not cluster.objects.has(profiles.KIND) or _profile(cluster, pod.cls):
            return None
        return "it asks for Fargate, but no Fargate profile selects it"

    def pods_changed(self, run: Run, bound: list[Pod], gone: list[Pod]) -> None:
        """A node goes with its pod."""
        nodes = run.cluster.nodes
        left = (nodes.get(pod.node) for pod in gone if pod.cls.spec.scheduler_name == FARGATE_SCHEDULER)
        if names := [node.name for node in left if node and is_fargate(node)]:
            run.cluster.remove_nodes(names)

    def replace_nodes(self, run: Run, names: list[str]) -> list[str]:
        """Evicting the pod is all that it takes: its replacement gets a new node."""
        nodes = run.cluster.nodes
        ours = dict.fromkeys(name for name in names if (node := nodes.get(name)) and is_fargate(node))
        for name in ours:
            if name in run.cluster.nodes.rows:
                drain(run, [name])
        return [name for name in names if name not in ours]


def _full(document: Document) -> Document:
    """A real Fargate node's one slot is taken, even if the dump leaves its pod out."""
    node = document.view(Node)
    if not (node.metadata.uid and is_fargate(node)):
        return document
    status = replace(node.status, allocatable={**node.allocatable, "pods": Quantity(0)})
    return Document(document.api_version, document.kind, replace(node, status=status), document.data, document.source)


def _profile(cluster: Cluster, cls: PodClass) -> str | None:
    return profiles.choose(cluster.objects.derived(profiles.KIND, profiles.read_profiles), cls.namespace, cls.labels)


def _zones(cluster: Cluster) -> list[str]:
    return sorted(zone for zone in cluster.nodes.zones.code_of if zone)


def _node_for(pod: Pod, zones: list[str]) -> Node:
    size, name = size_for(pod.cls), f"fargate-ip-new{pod.id}"
    assert size is not None
    zone = {ZONE: zones[pod.id % len(zones)]} if zones else {}
    labels = NODE_LABELS | zone | pod.cls.spec.node_selector | {HOSTNAME: name}
    storage = max(pod.cls.requests.get("ephemeral-storage", 0), 20 * GIB)
    amounts = {"cpu": size.cpu, "memory": size.memory * 1000, "ephemeral-storage": storage * 1000, "pods": 1000}
    return Node(
        metadata=ObjectMeta(name=name, labels=labels),
        spec=NodeSpec(taints=(_TAINT,)),
        status=NodeStatus(allocatable={resource: Quantity(amount) for resource, amount in amounts.items()}),
    )
