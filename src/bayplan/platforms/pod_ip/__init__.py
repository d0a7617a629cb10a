"""Pod addresses as a schedulable resource."""

from bayplan.simulation.hooks import Platform

PLATFORMS: tuple[Platform, ...] = ()
