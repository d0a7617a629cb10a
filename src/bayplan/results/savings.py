"""Which nodes can go or be swapped for cheaper ones, and what is in the way. Money is USD an hour."""

from bayplan.results.base import FORMAT_VERSION, Gap, Record


class Hourly(Record, frozen=True, kw_only=True):
    """Of the nodes that have a price. None when none has."""

    before: float | None
    after: float | None  # with every action taken


class Action(Record, frozen=True, kw_only=True):
    nodes: list[str]
    replacement: str | None  # an instance type; None if they are removed
    hourly_saving: float | None  # None if they have no price
    instance_type: str = ""  # of the nodes that go


class Obstacle(Record, frozen=True, kw_only=True):
    node: str
    object: str
    reason: str
    hourly_saving: float | None  # if this node alone were freed


class Savings(Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    hourly: Hourly
    actions: list[Action]  # in the order in which they were verified
    blockers: list[Obstacle]  # the dearest first
    unpriced: int = 0  # nodes
    basis: str = ""  # where the prices come from, and which are estimates
    not_modelled: list[Gap] = []
