"""Constraints that allow only one of a workload's pods per node or zone, and how many places they leave."""

from typing import NamedTuple

from bayplan.cluster.nodes import Mask
from bayplan.kube.node import HOSTNAME, LEGACY_ZONE, ZONE
from bayplan.scheduler.cycle import Cycle
from bayplan.scheduler.framework import Check, Limit, all_ok
from bayplan.scheduler.plugins.inter_pod_affinity import RequiredAntiAffinity
from bayplan.scheduler.plugins.node_ports import FreeHostPort

_PLACES = {HOSTNAME: "node", ZONE: "zone", LEGACY_ZONE: "zone"}
_NARROWERS = {
    "NodeUnschedulable": "cordons",
    "TaintToleration": "taints",
    "PodTopologySpread": "missing topology labels",
}


class Exclusion(NamedTuple):
    check: Check
    rule: str  # "host port 80 allows one per node"
    place: str
    places: int
    narrowed_by: list[str]  # what keeps the pod off the other nodes


def exclusion(cycle: Cycle) -> Exclusion | None:
    """The tightest such constraint. Volumes are left out, since each pod may have its own."""
    usable, narrowed_by = cycle.cluster.nodes.present, []
    for plugin, checks in cycle.by_plugin.items():
        for check in checks:
            if not isinstance(check, Limit) and check.field != ("volumes",) and (usable & ~check.ok).any():
                usable = all_ok([check], usable)
                own = "its nodeSelector" if check.field == ("nodeSelector",) else "its node affinity"
                narrowed_by.append(_NARROWERS.get(plugin, own))
    found = filter(None, (_of(cycle, check, usable, narrowed_by) for check in cycle.limits))
    return min(found, key=lambda each: each.places, default=None)


def _of(cycle: Cycle, check: Check, usable: Mask, narrowed_by: list[str]) -> Exclusion | None:
    if isinstance(check, FreeHostPort):
        return Exclusion(check, f"host port {check.port} allows one per node", "node", int(usable.sum()), narrowed_by)
    if not (isinstance(check, RequiredAntiAffinity) and check.own and check.repels_itself):
        return None
    key = check.term.topology_key
    codes = cycle.cluster.nodes.label(key).codes[usable]
    if not codes.all():  # a node without the label takes any number
        return None
    place = _PLACES.get(key, f"{key} value")
    return Exclusion(check, f"its anti-affinity allows one per {place}", place, len(set(codes.tolist())), narrowed_by)
