"""What a node costs: by the user's own prices, or else by AWS's on-demand list prices."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bayplan.cluster.objects import Objects
from bayplan.kube.document import Document
from bayplan.kube.node import Node
from bayplan.kube.well_known import DEVICES, pool_of
from bayplan.platforms.aws.labels import CAPACITY_TYPE

KIND = "Prices"
TABLE = Path(__file__).with_name("prices.csv")
FARGATE_VCPU, FARGATE_GB = "fargate-vcpu", "fargate-gb"
ON_DEMAND, SPOT = "on-demand", "spot"

_GIB = 2**30 * 1000
_SPOT_LABELS = {
    CAPACITY_TYPE: SPOT,
    "node-lifecycle": SPOT,
    "node.kubernetes.io/lifecycle": SPOT,
    "node-role.kubernetes.io/spot-worker": "true",
    "cloud.google.com/gke-spot": "true",
    "cloud.google.com/gke-preemptible": "true",
    "kubernetes.azure.com/scalesetpriority": SPOT,
}

# By instance type and capacity type. A row with no capacity type is for any.
Rates = Mapping[tuple[str, str], float]


class Price(NamedTuple):
    hourly: float  # USD
    listed: bool  # from the shipped table, not from the user
    capacity: str = ON_DEMAND
    exact: bool = True  # False when the price of another capacity type stands in


def price_of(objects: Objects, node: Node) -> Price | None:
    """None if it is not known. A machine without an instance type goes by the name of its pool."""
    own = objects.derived(KIND, _own_rates)
    if not (own or node.instance_type):
        return None
    return _rate(own, node.instance_type or pool_of(node), capacity_type(node))


def comparable_price(objects: Objects, node: Node) -> float:
    """For choosing among nodes. Those without a price come after all others, by size."""
    if price := price_of(objects, node):
        return price.hourly
    size = node.capacity
    devices = sum(size.get(name, 0) for name in DEVICES)
    return 1e6 * (1 + (size.get("cpu", 0) + 32 * devices) / 1000 + size.get("memory", 0) / (8 * _GIB))


def capacity_type(node: Node) -> str:
    labels = node.labels
    if any(labels.get(key, "").lower() == value for key, value in _SPOT_LABELS.items()):
        return SPOT
    return labels.get("karpenter.sh/capacity-type", ON_DEMAND)


def list_title() -> str:
    """The region and date of the shipped prices."""
    return _shipped()[0]


@cache
def _shipped() -> tuple[str, dict[str, float]]:
    lines = TABLE.read_text().splitlines()
    rows = (line.split(",") for line in lines if not line.startswith("#"))
    return lines[0].removeprefix("# "), {name: float(price) for name, price in rows}


def _own_rates(documents: Iterable[Document]) -> Rates:
    return {(name, capacity): hourly for each in documents for name, capacity, hourly in each.data["rows"]}


def _rate(own: Rates, name: str, capacity: str) -> Price | None:
    name = name.lower()
    for written in (capacity, "", ON_DEMAND):
        if (name, written) in own:
            return Price(own[name, written], False, capacity, exact=capacity in (written, ON_DEMAND))
    if name in _shipped()[1]:
        return Price(_shipped()[1][name], True, capacity, exact=capacity == ON_DEMAND)
    return None


def fargate_price(objects: Objects, provisioned: str) -> Price | None:
    """For a size such as `0.25vCPU 0.5GB`."""
    own = objects.derived(KIND, _own_rates)
    size = re.fullmatch(r"(\d+(?:\.\d+)?)vCPU (\d+(?:\.\d+)?)GB", provisioned)
    vcpu, gb = _rate(own, FARGATE_VCPU, ON_DEMAND), _rate(own, FARGATE_GB, ON_DEMAND)
    if not (size and vcpu and gb):
        return None
    return Price(float(size[1]) * vcpu.hourly + float(size[2]) * gb.hourly, vcpu.listed or gb.listed)
