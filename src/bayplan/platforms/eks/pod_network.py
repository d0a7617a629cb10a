"""The platform that gives pods their addresses, and strands those for which none is left."""

import dataclasses
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.meta import Model
from bayplan.kube.pod import Resources
from bayplan.kube.quantity import Quantity
from bayplan.kube.selectors import LabelSelector, compile_selector
from bayplan.kube.traits import traits_of
from bayplan.platforms.aws.cni import AWS_NODE
from bayplan.platforms.aws.labels import BRANCH_ENI, FARGATE_SCHEDULER, MANAGED_GROUP, OS, WINDOWS_ADDRESS
from bayplan.platforms.eks import pod_cidr
from bayplan.platforms.eks.allocator import allocator_of
from bayplan.platforms.eks.ledger import STATE
from bayplan.platforms.fields import decode_at
from bayplan.simulation.run import Run

_POLICY = "SecurityGroupPolicy.vpcresources.k8s.aws"


class PodAddresses:
    def is_present(self, cluster: Cluster) -> bool:
        return AWS_NODE in cluster.workloads or STATE in cluster.platform_state or pod_cidr.any_range_limits(cluster)

    def expand(self, documents: list[Document], note: Callable[[str, str], None]) -> list[Document]:
        """A dump with nothing from kube-system does not show which CNI runs."""
        nodes = (document.obj.metadata for document in documents if document.kind == "Node")
        system = (
            d for d in documents if (d.kind == "Pod" or traits_of(d.kind).per_node) and d.namespace == "kube-system"
        )
        if any(node.uid and MANAGED_GROUP in node.labels for node in nodes) and not any(system):
            note(AWS_NODE, "it is not in the input, so pod addresses are not counted")
        return documents

    def cluster_changed(self, run: Run) -> None:
        allocator_of(run).follow_cluster()

    def pods_changed(self, run: Run, bound: list[Pod], gone: list[Pod]) -> None:
        allocator = allocator_of(run)
        ledger = allocator.ledger
        allocator.serve([pod.row for pod in gone if pod.node], bound)
        if gone:  # a pool that shrank may have freed addresses for other nodes
            allocator.serve([row for row in ledger.starved if ledger.room(ledger.accounts[row].sources) != 0], [])

    def reconcile(self, run: Run) -> bool:
        allocator_of(run).file()
        return False


class ResourceWebhook:
    """The VPC resource controller's: it makes some pods ask the scheduler for their ENI or address."""

    def is_present(self, cluster: Cluster) -> bool:
        return cluster.objects.has(_POLICY) or AWS_NODE in cluster.workloads

    def mutate(self, cluster: Cluster, cls: PodClass) -> PodClass:
        spec = cls.spec
        if spec.host_network or spec.scheduler_name == FARGATE_SCHEDULER or not spec.containers:
            return cls
        if "windows" in (spec.node_selector.get(OS), spec.node_selector.get(f"beta.{OS}")):
            return _asking_for(cls, WINDOWS_ADDRESS) if cluster.nodes.allocatable(WINDOWS_ADDRESS).any() else cls
        policies = cluster.objects.derived(_POLICY, _policies).get(cls.namespace, ())
        return _asking_for(cls, BRANCH_ENI) if any(_selects(cluster, each, cls) for each in policies) else cls


class _PolicySpec(Model, frozen=True):
    pod_selector: LabelSelector | None = None
    service_account_selector: LabelSelector | None = None


def _policies(documents: Iterable[Document]) -> dict[str, list[_PolicySpec]]:
    by_namespace: dict[str, list[_PolicySpec]] = {}
    for document in documents:
        by_namespace.setdefault(document.namespace, []).append(decode_at(document, "spec", _PolicySpec))
    return by_namespace


def _selects(cluster: Cluster, policy: _PolicySpec, cls: PodClass) -> bool:
    if policy.pod_selector is not None and not compile_selector(policy.pod_selector).matches(cls.labels):
        return False
    if policy.service_account_selector is None:
        return policy.pod_selector is not None
    name = cls.spec.account
    account = cluster.objects.get("ServiceAccount", f"serviceaccount/{cls.namespace}/{name}")
    if account is None:
        cluster.note(
            cls.owner, f"ServiceAccount {name} is not in the input, so a SecurityGroupPolicy may yet select it"
        )
    return compile_selector(policy.service_account_selector).matches(account.obj.metadata.labels if account else {})


def _asking_for(cls: PodClass, resource: str) -> PodClass:
    first, *others = cls.spec.containers
    one = {resource: Quantity(1000)}
    first = replace(first, resources=Resources({**first.resources.requests, **one}, {**first.resources.limits, **one}))
    return dataclasses.replace(cls, spec=replace(cls.spec, containers=(first, *others)))
