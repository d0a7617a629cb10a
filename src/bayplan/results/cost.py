"""What nodes cost, in USD."""

from bayplan.results.base import Record

HOURS_A_MONTH = 730


class Cost(Record, frozen=True, kw_only=True):
    hourly: float  # of the nodes that have a price
    unpriced: int = 0  # the other nodes
    basis: str = ""  # where the prices come from, and which are estimates


class CostChange(Record, frozen=True, kw_only=True):
    """Of the nodes that come and go."""

    monthly: float | None  # None if none of them has a price
    unpriced: int = 0
    basis: str = ""
