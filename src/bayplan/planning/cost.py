"""What a cluster's nodes cost, and what a step does to that."""

from collections.abc import Iterable
from math import fsum

from bayplan.cluster.state import Cluster
from bayplan.kube.node import Node
from bayplan.platforms.aws import prices
from bayplan.platforms.aws.prices import Price
from bayplan.platforms.eks.fargate import billed_size, is_fargate
from bayplan.results.cost import HOURS_A_MONTH, Cost, CostChange

Bill = dict[str, Price | None]  # by node


def bill_of(cluster: Cluster) -> Bill:
    return {node.name: _price(cluster, node) for node in cluster.nodes.all()}


def _price(cluster: Cluster, node: Node) -> Price | None:
    if is_fargate(node):
        return prices.fargate_price(cluster.objects, billed_size(cluster, node))
    return prices.price_of(cluster.objects, node)


def total(bill: Bill) -> float:
    return round(fsum(price.hourly for price in bill.values() if price), 6)


def cost_of(bill: Bill) -> Cost | None:
    unpriced = sum(price is None for price in bill.values())
    if unpriced == len(bill):
        return None
    return Cost(hourly=total(bill), unpriced=unpriced, basis=basis(bill.values()))


def cost_change(before: Bill, after: Bill) -> CostChange | None:
    """None if the nodes are the same."""
    changed = [price for _, price in before.items() ^ after.items()]
    if not changed:
        return None
    monthly = round((total(after) - total(before)) * HOURS_A_MONTH, 2) if any(changed) else None
    return CostChange(monthly=monthly, unpriced=changed.count(None), basis=basis(changed))


def basis(used: Iterable[Price | None]) -> str:
    """Where these prices come from, and how far they hold."""
    known = set(filter(None, used))
    sources = {prices.list_title() if price.listed else "your prices" for price in known}
    parts = [" and ".join(sorted(sources))]
    for capacity in sorted({price.capacity for price in known} - {prices.ON_DEMAND}):
        if not all(price.exact for price in known if price.capacity == capacity):
            parts.append(f"{capacity} is an estimate, at the on-demand price")
        elif capacity == prices.SPOT:
            parts.append("spot is an estimate")
    return "; ".join(parts)
