"""Money, as every format words it."""

from bayplan.results.cost import CostChange
from bayplan.results.words import agree, count


def dollars(amount: float) -> str:
    return f"${amount:,.2f}"


def cost_line(change: CostChange) -> str:
    if change.monthly is None:
        return "cost: not known; --prices gives these nodes a price"
    sign = "-" if change.monthly < 0 else "+"
    amount = f"{sign}{dollars(abs(change.monthly))} a month" if round(change.monthly, 2) else "no change"
    return f"cost: {amount}{apart_from(change.unpriced)} ({change.basis})"


def apart_from(unpriced: int) -> str:
    return f", apart from {count(unpriced, 'node')} that {agree(unpriced, 'has', 'have')} no price" if unpriced else ""
