"""Node autoscalers: cluster-autoscaler and Karpenter."""

from bayplan.platforms.autoscalers.platform import NodeAutoscalers, has_node_autoscaler
from bayplan.simulation.hooks import Platform

__all__ = ["PLATFORMS", "has_node_autoscaler"]

PLATFORMS: tuple[Platform, ...] = (NodeAutoscalers(),)
