"""Who holds how many of each subnet's addresses."""

import copy
from typing import NamedTuple

from bayplan.cluster.memory import Slot
from bayplan.cluster.state import Cluster
from bayplan.kube.node import Node
from bayplan.platforms.aws.addresses import Addresses
from bayplan.platforms.eks.network import Network, Supply
from bayplan.platforms.eks.warm_pool import WarmPool

STATE: Slot["AddressLedger"] = Slot()
UNKNOWN = ""  # stands for any subnet whose size was not given


class Account(NamedTuple):
    """One node's dealings with the subnets."""

    node: Node
    supply: Supply
    home: str | None = None  # the subnet of its own address; None while it has none
    sources: tuple[str, ...] = ()  # the subnets that its pool draws on
    rules: WarmPool | None = None  # None if it keeps no pool that we can size
    pool: int = 0
    taken: tuple[str, ...] = ()  # the subnet of each address that the pool has cost, oldest first


class AddressLedger:
    """A run works on its own copy, and files another in the cluster whenever it comes to rest."""

    def __init__(self) -> None:
        self.network: Network | None = None
        self.accounts: dict[int, Account] = {}  # by row
        self.free: dict[str, int] = {}
        self.total = 0  # held by all the nodes, in subnets of any size
        self.starved: dict[int, None] = {}  # rows where pods wait for a subnet
        self.disproved: dict[int, Addresses] = {}  # counts that the input's running pods contradict
        self.homes: dict[tuple[str, str], str] = {}

    def copy(self) -> "AddressLedger":
        ledger = copy.copy(self)
        vars(ledger).update({name: dict(value) for name, value in vars(self).items() if isinstance(value, dict)})
        return ledger

    def room(self, sources: tuple[str, ...]) -> int | None:
        """None for no known limit."""
        return sum(self.free[each] for each in sources) if all(each in self.free for each in sources) else None

    def take(self, subnet: str, count: int, *, paid: bool = False) -> None:
        """A negative count gives back. What a node in the input holds is paid: it is not among the free addresses."""
        self.total += count
        if subnet in self.free and not paid:
            self.free[subnet] -= count

    def resize(self, row: int, wanted: int, *, paid: bool = False) -> int:
        """Bring a node's pool as near to a size as its subnets allow, and return the size."""
        account = self.accounts[row]
        rules, taken = account.rules, list(account.taken)
        if rules is None or (wanted == account.pool and rules.cost(wanted) == len(taken)):
            return account.pool
        room = None if paid else self.room(account.sources)
        size = (
            wanted
            if room is None or wanted < account.pool
            else rules.affordable(account.pool, wanted, len(taken) + room)
        )
        cost = rules.cost(size) if room is None else min(rules.cost(size), len(taken) + room)
        while len(taken) > cost:
            self.take(taken.pop(), -1)
        while len(taken) < cost:
            subnet = account.sources[0] if room is None else max(account.sources, key=self.free.__getitem__)
            count = cost - len(taken) if room is None else min(cost - len(taken), self.free[subnet])
            self.take(subnet, count, paid=paid)
            taken += [subnet] * count
        self.accounts[row] = account._replace(pool=size, taken=tuple(taken))
        return size

    def close(self, row: int) -> None:
        account = self.accounts.pop(row)
        self.starved.pop(row, None)
        for subnet in account.taken + (() if account.home is None else (account.home,)):
            self.take(subnet, -1)


def ledger_of(cluster: Cluster) -> AddressLedger | None:
    """For reading only."""
    return cluster.platform_state.get(STATE)
