"""kOps: nodes from its Cluster and InstanceGroups, the Typha of its Calico add-on, and its rolling update."""

from bayplan.platforms.kops.hooks import Kops
from bayplan.simulation.hooks import Platform

PLATFORMS: tuple[Platform, ...] = (Kops(),)
