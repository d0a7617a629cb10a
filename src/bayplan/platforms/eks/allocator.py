"""Giving addresses to nodes and pods as a simulation goes on."""

from collections.abc import Iterable

from msgspec.structs import replace

from bayplan.cluster.memory import Slot
from bayplan.cluster.nodes import NodeTable
from bayplan.cluster.pods import Pod
from bayplan.cluster.state import Cluster
from bayplan.kube.node import Node
from bayplan.kube.pod import PodObject
from bayplan.kube.well_known import pool_of
from bayplan.platforms.aws.addresses import Addresses, addresses_per_eni
from bayplan.platforms.aws.cni import CniSettings
from bayplan.platforms.aws.labels import BRANCH_ENI
from bayplan.platforms.eks import readiness, subnets
from bayplan.platforms.eks.ledger import STATE, UNKNOWN, Account, AddressLedger, ledger_of
from bayplan.platforms.eks.network import Network, Supply
from bayplan.platforms.eks.pod_cidr import max_pods_of
from bayplan.platforms.eks.warm_pool import WarmPool
from bayplan.simulation.run import Run

NO_ADDRESS = "no-address"
_SUBNET_ESTIMATE = (
    "estimate: each node is taken to hold what its warm targets ask for, and free addresses to be contiguous"
)


def needs_address(pod: Pod) -> bool:
    """Of its node's pool, that is. A pod with a security group brings an ENI of its own."""
    return bool(pod.node) and not pod.cls.spec.host_network and BRANCH_ENI not in pod.cls.requests


_ALLOCATOR: Slot["AddressAllocator"] = Slot()


def allocator_of(run: Run) -> "AddressAllocator":
    if _ALLOCATOR not in run.memos:
        run.memos[_ALLOCATOR] = AddressAllocator(run.cluster)
    return run.memos[_ALLOCATOR]


class AddressAllocator:
    """Pods are recounted on each node that they join or leave, so only the pools are remembered."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.ledger = filed.copy() if (filed := ledger_of(cluster)) else AddressLedger()
        self._nodes: NodeTable | None = None
        if filed is None:
            self.follow_cluster()

    def file(self) -> None:
        self.cluster.platform_state[STATE] = self.ledger.copy()

    def follow_cluster(self) -> None:
        """Take in changes to the nodes, and to the objects that configure the network."""
        cluster, ledger, network = self.cluster, self.ledger, Network.of(self.cluster)
        before, nodes = ledger.network, cluster.nodes
        if nodes is self._nodes and network == before:
            return
        ledger.network = network
        if before is None or network.subnets != before.subnets:
            self._read_subnets(network, before)
        for row in [row for row in ledger.accounts if not nodes.present[row]]:
            ledger.close(row)
        same = network == before
        rows = [row for row in nodes.rows.values() if not (same and self._is_current(row))]
        new = {row for row in rows if row not in ledger.accounts and not nodes[row].metadata.uid}
        for row, supply in zip(rows, network.supplies(cluster, rows), strict=True):
            self._open(row, supply, network, first=before is None)
        self._update_nodes(rows, new, reconfigured=before is not None and before.settings != network.settings)
        # Pools fill only now, since instances that are launched together all get their own address first.
        self.serve([*rows, *ledger.starved], self._still_creating(rows) if before is None else [])
        self._nodes = cluster.nodes

    def serve(self, rows: Iterable[int], arrived: list[Pod]) -> None:
        """Give addresses to the pods that wait on these nodes, and then to those that have just arrived."""
        cluster, ledger = self.cluster, self.ledger
        arrived = [pod for pod in arrived if needs_address(pod) and self._is_limited(pod.row)]
        new = {pod.id for pod in arrived}
        used, waiting = dict[int, int](), list[Pod]()
        for row in filter(self._is_limited, dict.fromkeys([*rows, *(pod.row for pod in arrived)])):
            pods = [pod for pod in cluster.pods.on(row) if needs_address(pod) and pod.id not in new]
            stranded = [pod for pod in pods if pod.cannot_start == NO_ADDRESS]
            used[row] = len(pods) - len(stranded)
            waiting += [pod for pod in stranded if not pod.terminating]
            ledger.starved.pop(row, None)
        for row, count in used.items():
            if rules := ledger.accounts[row].rules:
                ledger.resize(row, rules.wanted(count))
        for pod in waiting + arrived:
            granted = self._grant(pod.row, used[pod.row] + 1)
            used[pod.row] += granted
            if granted == (pod.cannot_start == NO_ADDRESS):
                cluster.swap(pod, replace(pod, cannot_start="" if granted else NO_ADDRESS))

    def _grant(self, row: int, used: int) -> bool:
        account = self.ledger.accounts[row]
        limit = account.supply.addresses.count
        if limit is not None and used > limit:
            return False
        if account.rules and self.ledger.resize(row, account.rules.wanted(used)) < used:
            self.ledger.starved[row] = None
            return False
        return True

    def _is_limited(self, row: int) -> bool:
        """Or it once was, so that pods may be waiting."""
        account = self.ledger.accounts.get(row)
        return account is not None and (account.supply.addresses.count is not None or row in self.ledger.starved)

    def _is_current(self, row: int) -> bool:
        account = self.ledger.accounts.get(row)
        if account is None or (account.supply.from_vpc and account.home is None):  # its launch is tried again
            return False
        return account.node is self.cluster.nodes.by_row[row]

    def _read_subnets(self, network: Network, before: Network | None) -> None:
        ledger, known = self.ledger, before.subnets if before else {}
        ledger.homes = subnets.homes_by_address(self.cluster, network.subnets)
        ledger.free = {
            name: ledger.free[name] if subnet == known.get(name) else subnet.available_ip_address_count
            for name, subnet in network.subnets.items()
        }
        if network.subnets:
            self.cluster.note("subnets", _SUBNET_ESTIMATE)

    def _open(self, row: int, supply: Supply, network: Network, *, first: bool) -> None:
        """Start a node's account, or bring it up to date."""
        ledger, node = self.ledger, self.cluster.nodes[row]
        exists = first and self.cluster.objects.get("Node", f"node/{node.name}") is not None
        running = self._observed(row) if exists else 0
        if exists and _is_disproved(supply.addresses, node, running):
            ledger.disproved[row] = supply.addresses
            self.cluster.note(
                f"node/{node.name}",
                "it works in a way that its CNI's settings rule out, so its addresses are not counted",
            )
        if ledger.disproved.get(row) == supply.addresses:
            supply = supply._replace(addresses=Addresses(None))
        old = ledger.accounts.get(row)
        if old and old.supply.addresses.count is not None and supply.addresses.count is None:
            ledger.starved[row] = None  # so that its stranded pods are looked at once more
        account = (old or Account(node, supply))._replace(node=node, supply=supply, rules=None)
        ledger.accounts[row] = self._in_vpc(account, network, exists=exists) if supply.from_vpc else account
        if exists and (rules := ledger.accounts[row].rules):
            # Pods that wait beside an empty subnet show that the pool has nothing spare.
            dry = ledger.room(ledger.accounts[row].sources) in range(rules.unit) and self._still_creating([row])
            ledger.resize(row, running if dry else rules.wanted(running), paid=True)

    def _in_vpc(self, account: Account, network: Network, *, exists: bool) -> Account:
        supply, settings = account.supply, network.settings
        assert settings is not None
        home = self._home(account.node, network) if account.home is None else account.home
        if account.home is None:
            if self.ledger.free.get(home) == 0 and not exists:
                fault = f"{home} has no free address for the instance itself"
                return account._replace(supply=supply._replace(addresses=Addresses(0, fault=fault)))
            self.ledger.take(home, 1, paid=exists)
        sources = [supply.pod_subnet if settings.custom_networking else home]
        if settings.subnet_discovery and not settings.custom_networking and home in network.subnets:
            sources += subnets.discovered(network.subnets[home], network.subnets)
        if not settings.custom_networking and home in network.subnets and network.subnets[home].excluded:
            sources.remove(home)
            supply = _off_primary_eni(supply, settings, home, elsewhere=bool(sources))
        limit, instance = supply.addresses.count, supply.instance
        rules = WarmPool.of(instance, settings, limit, max_pods_of(account.node)) if limit and instance else None
        return account._replace(supply=supply, home=home, sources=tuple(dict.fromkeys(sources)), rules=rules)

    def _home(self, node: Node, network: Network) -> str:
        if not network.subnets:
            return UNKNOWN
        homes, zone = self.ledger.homes, node.zone
        if known := homes.get((f"node/{node.name}", zone)) or homes.get((pool_of(node), zone)):
            return known
        choices = subnets.likely_homes(self.cluster, node, network.subnets, network.eni_configs.values())
        if len(choices) != 1:
            guess = "estimate: its nodes are taken to use the emptiest subnet" if choices else "no subnet is given"
            self.cluster.note(f"nodegroup/{pool_of(node)}", f"{guess} in {zone or 'any zone'}")
        return max((subnet.subnet_id for subnet in choices), key=self.ledger.free.__getitem__, default=UNKNOWN)

    def _update_nodes(self, rows: list[int], new: set[int], *, reconfigured: bool) -> None:
        ledger, changed = self.ledger, []
        for row in rows:
            account = ledger.accounts[row]
            node = readiness.with_fault(account.node, account.supply.addresses.fault, new=row in new)
            if ledger.network and ledger.network.settings and (reconfigured or not node.metadata.uid):
                node = readiness.with_branch_enis(self.cluster, node, account.supply.instance, ledger.network.settings)
            if node is not account.node:
                ledger.accounts[row] = account._replace(node=node)
                changed.append(node)
        if changed:
            self.cluster.put_nodes(changed)

    def _observed(self, row: int) -> int:
        pods = self.cluster.pods.on(row)
        return sum(needs_address(p) and p.running and p.seen is not None and not _is_creating(p) for p in pods)

    def _still_creating(self, rows: list[int]) -> list[Pod]:
        return [pod for row in rows for pod in self.cluster.pods.on(row) if pod.running and _is_creating(pod)]


def _is_creating(pod: Pod) -> bool:
    """The input shows it bound, but without an address so far."""
    if pod.ready_since is not None or pod.seen is None or pod.seen.view(PodObject).status.phase != "Pending":
        return False
    return not pod.seen.data["status"].get("podIP")


def _off_primary_eni(supply: Supply, settings: CniSettings, home: str, *, elsewhere: bool) -> Supply:
    """For a node whose own subnet is shut to pods."""
    count, why = supply.addresses.count, f"{home} tagged {subnets.DISCOVERY_TAG}=0"
    if count is None or supply.instance is None:
        return supply
    left = max(count - addresses_per_eni(supply.instance, settings), 0) if elsewhere else 0
    return supply._replace(addresses=Addresses(left, f"{supply.addresses.basis}, in {why}"))


def _is_disproved(addresses: Addresses, node: Node, running: int) -> bool:
    if addresses.fault and node.metadata.uid and node.readiness == "True":
        return True
    return addresses.count is not None and running > addresses.count
