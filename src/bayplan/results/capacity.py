"""How many more replicas fit."""

from bayplan.results.base import FORMAT_VERSION, Gap, Record


class Shortage(Record, frozen=True, kw_only=True):
    """What stops some of a pool's nodes from taking another."""

    what: str  # a resource's name, `pod slots`, `addresses`, or the kind of constraint
    nodes: int
    detail: str


class PoolCapacity(Record, frozen=True, kw_only=True):
    pool: str
    nodes: int
    running: int
    more: int
    limits: list[Shortage]  # the commonest first


class Capacity(Record, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    ref: str
    running: int
    more: int | None  # None when each pod brings its own node
    at_least: bool = False  # the search stopped at its limit, and there may be room for more
    runs_out: str  # what runs out first, in words
    pools: list[PoolCapacity]
    not_modelled: list[Gap] = []
