"""Every cure. Of two candidates that lose as much, the one proposed first is chosen."""

from bayplan.cures import (
    autoscaled_replicas,
    daemonset_nodes,
    daemonset_priority,
    disruption_budgets,
    more_nodes,
    node_roles,
    placement_rules,
    quota,
    replicas_and_requests,
    resized_pods,
    rollout_strategy,
    security_context,
    starting,
    topology_spread,
    traps,
)
from bayplan.cures.cure import Cure
from bayplan.cures.platforms import (
    group_limit,
    hardware,
    max_pods,
    node_pool,
    prefix_delegation,
    resources,
    scale_down_blockers,
    scale_in,
)

CURES: tuple[Cure, ...] = (
    daemonset_nodes.CURE,
    topology_spread.CURE,
    *rollout_strategy.CURES,
    *node_roles.CURES,
    daemonset_priority.CURE,
    disruption_budgets.CURE,
    *starting.CURES,
    *traps.CURES,
    max_pods.CURE,
    prefix_delegation.CURE,
    scale_in.CURE,
    hardware.CURE,
    scale_down_blockers.CURE,
    group_limit.CURE,
    *node_pool.CURES,
    placement_rules.CURE,
    quota.CURE,
    security_context.CURE,
    *autoscaled_replicas.CURES,
    *resized_pods.CURES,
    *resources.CURES,
    more_nodes.CURE,  # before the searches that each finding makes for itself, which use up the trials
    *replicas_and_requests.CURES,
)
