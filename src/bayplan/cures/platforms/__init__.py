"""The cures for the platforms' findings."""

from bayplan.cures.cure import Cure
from bayplan.cures.platforms import group_limit, hardware, idle_node, max_pods, prefix_delegation, scale_in

CURES: tuple[Cure, ...] = (
    max_pods.CURE,
    prefix_delegation.CURE,
    scale_in.CURE,
    hardware.CURE,
    idle_node.CURE,
    group_limit.CURE,
)
