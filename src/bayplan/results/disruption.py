"""The nodes that a node autoscaler replaces or removes because of a step."""

from typing import Literal

from bayplan.results.base import Record


class Disruption(Record, frozen=True, kw_only=True):
    pool: str
    action: Literal["replace", "remove"]
    nodes: list[str]  # those that go
    pods: int  # that have to move
    at_once: int  # the most nodes that are drained together
    causes: list[str]
    blocked: dict[str, str]  # the nodes that should go and stay, each with the reason
