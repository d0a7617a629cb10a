"""Amazon EKS: pod addresses, eksctl, managed node groups and Fargate."""

from bayplan.inputs import FileReader
from bayplan.simulation.hooks import Platform

PLATFORMS: tuple[Platform, ...] = ()
READERS: tuple[FileReader, ...] = ()
