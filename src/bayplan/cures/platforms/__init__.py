"""The cures for the platforms' findings."""

from bayplan.cures.cure import Cure
from bayplan.cures.platforms import group_limit, hardware, max_pods, prefix_delegation, scale_down_blockers, scale_in

CURES: tuple[Cure, ...] = (
    max_pods.CURE,
    prefix_delegation.CURE,
    scale_in.CURE,
    hardware.CURE,
    scale_down_blockers.CURE,
    group_limit.CURE,
)
