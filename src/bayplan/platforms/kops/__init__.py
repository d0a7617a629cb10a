"""kOps clusters and instance groups."""

from bayplan.simulation.hooks import Platform

PLATFORMS: tuple[Platform, ...] = ()
