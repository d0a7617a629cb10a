"""What sets a Deployment's size and scale-in order: annotations and the proportional autoscaler."""

from bayplan.simulation.hooks import Platform

PLATFORMS: tuple[Platform, ...] = ()
