"""The addresses that aws-node holds on a node, used or spare, and what they take from the subnet."""

from typing import NamedTuple

from bayplan.platforms.aws.addresses import PREFIX, addresses_per_eni, has_trunk, round_up, uses_prefixes
from bayplan.platforms.aws.cni import CniSettings
from bayplan.platforms.aws.instances import InstanceType


class WarmPool(NamedTuple):
    """One node's rules. The pool's size counts pod addresses only."""

    unit: int  # the least that it can grow by
    step: int  # what it likes to grow by
    spare: int
    minimum: int
    most: int
    per_eni: int
    other_enis: int  # ENIs with no pod addresses that the subnet pays for, less the primary if pods share it

    @classmethod
    def of(cls, instance: InstanceType, settings: CniSettings, limit: int, max_pods: int) -> "WarmPool":
        unit = PREFIX if uses_prefixes(instance, settings) else 1
        per_eni = max(addresses_per_eni(instance, settings), 1)
        if settings.warm_ips or settings.minimum_ips:
            step, spare = unit, settings.warm_ips
        elif unit == PREFIX:
            step, spare = unit, PREFIX * settings.warm_prefixes
        else:
            step, spare = per_eni, per_eni * settings.warm_enis
        most = min(round_up(max_pods, step), limit)
        other_enis = has_trunk(instance, settings) - (not settings.custom_networking)
        return cls(unit, step, max(spare, 1), settings.minimum_ips, most, per_eni, other_enis)

    def wanted(self, used: int) -> int:
        return max(min(round_up(max(used + self.spare, self.minimum), self.step), self.most), used)

    def cost(self, size: int) -> int:
        """Each ENI has an address of its own. The primary's is the node's, and is counted with the node."""
        return size + max(-(-size // self.per_eni) + self.other_enis, 0)

    def affordable(self, size: int, wanted: int, budget: int) -> int:
        """How far it can grow from `size` towards `wanted`, at a total cost within the budget."""
        while wanted > size and self.cost(wanted) > budget:
            wanted -= self.unit
        return max(wanted, size)
