"""Kyverno's mutate rules for pods."""

from bayplan.platforms.kyverno.platform import Kyverno
from bayplan.simulation.hooks import Platform

PLATFORMS: tuple[Platform, ...] = (Kyverno(),)
