"""Amazon EKS: pod addresses, eksctl, managed node groups and Fargate."""

from bayplan.inputs import FileReader
from bayplan.platforms.eks.aws_files import AwsFiles
from bayplan.platforms.eks.launch import InstanceSizes
from bayplan.simulation.hooks import Platform

PLATFORMS: tuple[Platform, ...] = (InstanceSizes(),)
READERS: tuple[FileReader, ...] = (AwsFiles(),)
