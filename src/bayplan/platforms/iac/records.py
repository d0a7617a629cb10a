"""What carrying out a plan leaves in the step's log."""

from typing import NamedTuple

from bayplan.kube.document import Source


class Outage(NamedTuple):
    """A group's nodes were ended, and some of their pods had nowhere to go."""

    address: str
    group: str
    replaced: bool  # by the same resource, so that the order is certain
    ready: dict[str, int]  # meanwhile, of each workload that lost pods
    remedy: str
    source: Source
