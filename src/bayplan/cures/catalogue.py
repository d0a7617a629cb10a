"""Every cure. Of two candidates that lose as much, the one proposed first is chosen."""

from bayplan.cures import (
    asking_less,
    budgets,
    daemonset_nodes,
    daemonset_priority,
    loosening,
    more_nodes,
    platforms,
    quota,
    roles,
    spread,
    strategy,
)
from bayplan.cures.cure import Cure

CURES: tuple[Cure, ...] = (
    daemonset_nodes.CURE,
    spread.CURE,
    *strategy.CURES,
    *roles.CURES,
    daemonset_priority.CURE,
    budgets.CURE,
    *platforms.CURES,
    loosening.CURE,
    quota.CURE,
    *asking_less.CURES,
    more_nodes.CURE,
)
