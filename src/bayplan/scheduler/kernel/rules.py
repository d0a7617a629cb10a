"""A pod class's filters and scorers as plain columns, for the kernel. Each class mirrors a struct in `choose.c`.

Arrays are by row unless they say otherwise.
"""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from bayplan.cluster.nodes import Ints, Mask


class Tally(Struct):
    domain: Ints
    pods: Ints  # by domain; written to
    counted: Mask | None  # the nodes where a pod of this class adds to its domain


class NodeLimit(Struct):
    free: Ints  # written to
    amount: int


class DomainLimit(Struct):
    """A domain takes a pod while it holds at most `allowance` more than the emptiest of the `compared` ones."""

    tally: Tally
    allowance: int
    compared: Ints | None = None  # domains
    compared_length: int = 0


class Resource(Struct):
    capacity: Ints
    requested: Ints
    amount: int  # of the pod that is being scored
    usage: int  # of each one before it
    weight: int = 1


class ScoreTerm(Struct):
    tally: Tally
    weight: int  # for affinity, what each pod adds; for spread, maxSkew - 1
    labelled: Mask | None = None  # None for all
    domains: int = 0  # at most
    seen: Ints | None = None  # zeroes by domain; written to. None if each node is a domain.


class Kind(IntEnum):
    FIXED = 0
    LEAST_ALLOCATED = 1
    MOST_ALLOCATED = 2
    REQUESTED_TO_CAPACITY_RATIO = 3
    BALANCED_ALLOCATION = 4
    NODE_AFFINITY = 5
    TAINT_TOLERATION = 6
    INTER_POD_AFFINITY = 7
    POD_TOPOLOGY_SPREAD = 8


class Score(Struct):
    kind: Kind
    table: Ints | None = None  # the raw scores before any pod is placed, or the curve of a ratio by percent
    resources: Sequence[Resource] = ()
    terms: Sequence[ScoreTerm] = ()
    scored: Mask | None = None  # the nodes that spread does not ignore; None for all
    weight: int = 1  # the profile's


class Rules(Struct):
    rows: int
    nodes: int
    order: Ints  # rows by turn, for two laps
    open: Mask  # passes all but the domain limits; written to
    sample_size: int
    logs: NDArray[np.float64]  # log(n + 2) up to the sample's size, from Python so that the last digit agrees
    node_limits: Sequence[NodeLimit]
    domain_limits: Sequence[DomainLimit]
    scorers: Sequence[Score]
    preference: Ints | None
    most_preferred: int
