"""Node autoscalers: cluster-autoscaler and Karpenter."""

from bayplan.simulation.hooks import Platform

PLATFORMS: tuple[Platform, ...] = ()
