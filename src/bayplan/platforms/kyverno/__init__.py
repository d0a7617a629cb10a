"""Kyverno's mutate rules for pods."""

from bayplan.simulation.hooks import Platform

PLATFORMS: tuple[Platform, ...] = ()
