"""Who asks for `bayplan/pod-ip`, and how much of it a node offers. Plans and the controller share these."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bayplan.kube.node import Node
from bayplan.kube.pod import MIRROR, PodSpec
from bayplan.kube.quantity import to_units
from bayplan.platforms.aws.labels import BRANCH_ENI, FARGATE_PROFILE, FARGATE_SCHEDULER, POD_IP, WINDOWS_ADDRESS

OPTED_IN = "enabled"


class Share(NamedTuple):
    """What pods take of their node's addresses."""

    requested: int = 0
    unrequested: int = 0  # held without asking, so the scheduler does not count them


def share_of(spec: PodSpec, requests: Mapping[str, int]) -> Share:
    if POD_IP in requests:
        return Share(requested=requests[POD_IP])
    return Share(unrequested=int(_takes_address(spec, requests)))


def total(shares: Iterable[Share]) -> Share:
    return Share(*map(sum, zip(*shares, strict=True)))


def to_advertise(node: Node, addresses: int | None, bound: Share) -> int:
    """`addresses` is None where they set no limit. Less than bound pods request would make the kubelet reject them."""
    room = to_units("pods", node.allocatable.get("pods", 0)) if addresses is None else addresses - bound.unrequested
    return max(room, bound.requested)


def while_retiring(node: Node, bound: Share, *, awaited: bool) -> int | None:
    """A request cannot be taken off a pod, so the resource stays, as no limit, for as long as a pod may need it here.

    `awaited` says whether any unbound pod requests it. None withdraws it.
    """
    return to_advertise(node, None, bound) if awaited or bound.requested else None


def advertised(node: Node) -> int | None:
    amount = node.allocatable.get(POD_IP)
    return None if amount is None else to_units(POD_IP, amount)


def is_exempt(namespace: str, own_namespace: str) -> bool:
    """The network's own pods and the controller must be able to start before any node advertises."""
    return namespace in ("kube-system", own_namespace)


def needs_request(
    spec: PodSpec, requests: Mapping[str, int], labels: Mapping[str, str], annotations: Mapping[str, str]
) -> bool:
    """A pod that names its node passes the scheduler by, so on a full node a request could only get it rejected."""
    on_fargate = spec.scheduler_name == FARGATE_SCHEDULER or FARGATE_PROFILE in labels
    placed = bool(spec.node_name) or MIRROR in annotations
    return bool(spec.containers) and _takes_address(spec, requests) and not (on_fargate or placed or POD_IP in requests)


def _takes_address(spec: PodSpec, requests: Mapping[str, int]) -> bool:
    """Pods with a branch ENI, and Windows pods, draw on resources of their own."""
    return not (spec.host_network or BRANCH_ENI in requests or WINDOWS_ADDRESS in requests)
