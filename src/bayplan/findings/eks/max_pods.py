"""What the findings about max-pods share: how a node's pod slots compare with its addresses."""

from typing import NamedTuple

from bayplan.findings.context import Context, locate
from bayplan.kube.node import NODE_GROUP, Node
from bayplan.kube.pod import MIRROR
from bayplan.kube.well_known import pool_of
from bayplan.platforms.aws.addresses import pod_cap
from bayplan.platforms.eks.launch import launch_of
from bayplan.platforms.eks.ledger import AddressLedger, ledger_of
from bayplan.platforms.eks.pod_cidr import max_pods_of
from bayplan.results.plan import Location
from bayplan.results.words import count
from bayplan.simulation.node_groups import document_of


class Fit(NamedTuple):
    max_pods: int
    addresses: int
    host_pods: int  # they take a slot and no address, on every such node
    right: int  # the max-pods to set
    basis: str

    @property
    def excess(self) -> int:
        return self.max_pods - self.addresses - self.host_pods

    @property
    def supply(self) -> str:
        return f"{self.addresses:,} pod {'address' if self.addresses == 1 else 'addresses'} ({self.basis})"


class Misfit(NamedTuple):
    """The nodes of one pool that are alike in this."""

    ref: str
    rows: list[int]
    fit: Fit


def fit_of(context: Context, ledger: AddressLedger, row: int) -> Fit:
    account = ledger.accounts[row]
    addresses, instance = account.supply.addresses.count or 0, account.supply.instance
    resident = {
        pod.cls.owner
        for pod in context.cluster.pods.on(row)
        if pod.cls.spec.host_network and (pod.cls.daemon or MIRROR in pod.annotations)
    }
    max_pods, right = max_pods_of(account.node), addresses + len(resident)
    right = min(right, pod_cap(instance)) if instance else right
    return Fit(max_pods, addresses, len(resident), right, account.supply.addresses.basis)


def misfits(context: Context) -> list[Misfit]:
    ledger = ledger_of(context.cluster)
    if ledger is None:
        return []
    groups: dict[tuple[str, Fit], list[int]] = {}
    for row, account in ledger.accounts.items():
        addresses = account.supply.addresses
        if addresses.count is not None and not addresses.fault and account.node.readiness == "True":
            fit = fit_of(context, ledger, row)
            if fit.excess > 0 or fit.right > fit.max_pods:
                groups.setdefault((pool_of(account.node), fit), []).append(row)
    return [Misfit(_ref(context, pool, rows), rows, fit) for (pool, fit), rows in groups.items()]


def _ref(context: Context, pool: str, rows: list[int]) -> str:
    node = context.cluster.nodes[rows[0]]
    alone = len(rows) == 1 and node.labels.get(NODE_GROUP) is None and not node.metadata.uid
    return f"node/{node.name}" if alone else f"nodegroup/{pool}"


def remedy(context: Context, node: Node, fit: Fit) -> str:
    group = document_of(context.cluster, node)
    launch = launch_of(group)
    setting = "maxPodsPerNode" if launch and not launch.scripted else "the kubelet's maxPods"
    whole = fit.right == fit.addresses + fit.host_pods
    why = f"{fit.addresses:,} addresses and {count(fit.host_pods, 'hostNetwork pod')}" if whole else "AWS's cap"
    return f"Set {setting} to {fit.right:,} ({why}), and replace the nodes."


def locate_setting(context: Context, node: Node) -> Location | None:
    if group := document_of(context.cluster, node):
        return locate(group, ("spec", "size", "pods"))
    return locate(context.cluster.objects.get("Node", f"node/{node.name}"), ("status", "allocatable", "pods"))
