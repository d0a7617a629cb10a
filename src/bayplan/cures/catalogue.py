"""Every cure. Of two candidates that lose as much, the one proposed first is chosen."""

from bayplan.cures import (
    daemonset_nodes,
    daemonset_priority,
    disruption_budgets,
    more_nodes,
    node_roles,
    placement_rules,
    platforms,
    quota,
    replicas_and_requests,
    rollout_strategy,
    topology_spread,
)
from bayplan.cures.cure import Cure

CURES: tuple[Cure, ...] = (
    daemonset_nodes.CURE,
    topology_spread.CURE,
    *rollout_strategy.CURES,
    *node_roles.CURES,
    daemonset_priority.CURE,
    disruption_budgets.CURE,
    *platforms.CURES,
    placement_rules.CURE,
    quota.CURE,
    *replicas_and_requests.CURES,
    more_nodes.CURE,
)
