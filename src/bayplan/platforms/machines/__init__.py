"""Machine rollouts, as EKS Anywhere and Cluster API run them."""

from bayplan.inputs import FileReader
from bayplan.simulation.hooks import Platform

PLATFORMS: tuple[Platform, ...] = ()
READERS: tuple[FileReader, ...] = ()
