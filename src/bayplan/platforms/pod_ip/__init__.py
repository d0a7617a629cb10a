"""Pod addresses as a schedulable resource."""

from bayplan.platforms.pod_ip.platform import PodIp
from bayplan.simulation.hooks import Platform

PLATFORMS: tuple[Platform, ...] = (PodIp(),)
