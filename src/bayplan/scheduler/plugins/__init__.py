"""The default profile's plugins, under upstream's names."""

from bayplan.scheduler.framework import FilterPlugin, ScorePlugin
from bayplan.scheduler.plugins import (
    balanced_allocation,
    image_locality,
    inter_pod_affinity,
    node_affinity,
    node_ports,
    node_resources_fit,
    node_unschedulable,
    node_volume_limits,
    pod_topology_spread,
    taint_toleration,
    volume_binding,
    volume_restrictions,
    volume_zone,
)

# In upstream's order, which decides whose reason a node is counted under.
FILTERS: dict[str, FilterPlugin] = {
    "NodeUnschedulable": node_unschedulable.checks,
    "TaintToleration": taint_toleration.checks,
    "NodeAffinity": node_affinity.checks,
    "NodePorts": node_ports.checks,
    "NodeResourcesFit": node_resources_fit.checks,
    "VolumeRestrictions": volume_restrictions.checks,
    "NodeVolumeLimits": node_volume_limits.checks,
    "VolumeBinding": volume_binding.checks,
    "VolumeZone": volume_zone.checks,
    "PodTopologySpread": pod_topology_spread.checks,
    "InterPodAffinity": inter_pod_affinity.checks,
}
# The others stop at their first reason.
REPORT_EVERY_REASON = {"NodeResourcesFit", "VolumeBinding"}

# With their default weights.
SCORERS: dict[str, tuple[ScorePlugin, int]] = {
    "TaintToleration": (taint_toleration.scorer, 3),
    "NodeAffinity": (node_affinity.scorer, 2),
    "NodeResourcesFit": (node_resources_fit.scorer, 1),
    "PodTopologySpread": (pod_topology_spread.scorer, 2),
    "InterPodAffinity": (inter_pod_affinity.scorer, 2),
    "NodeResourcesBalancedAllocation": (balanced_allocation.scorer, 1),
    "ImageLocality": (image_locality.scorer, 1),
}

# Default plugins that need no module. A pod with a nodeName never reaches NodeName: see `profile.KUBELET`.
WITHOUT_EFFECT = {"PrioritySort", "SchedulingGates", "NodeName", "DynamicResources", "DefaultBinder"}
