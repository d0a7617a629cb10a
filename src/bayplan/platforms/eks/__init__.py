"""Amazon EKS: pod addresses, eksctl, managed node groups and Fargate."""

from bayplan.inputs import FileReader
from bayplan.platforms.eks.aws_files import AwsFiles
from bayplan.platforms.eks.eksctl import Eksctl
from bayplan.platforms.eks.fargate import Fargate
from bayplan.platforms.eks.launch import InstanceSizes
from bayplan.platforms.eks.pod_network import PodAddresses, ResourceWebhook
from bayplan.platforms.eks.upgrades import ManagedUpgrades
from bayplan.simulation.hooks import Platform

# Fargate comes before the webhook, which leaves its pods alone.
PLATFORMS: tuple[Platform, ...] = (
    Eksctl(),
    InstanceSizes(),
    PodAddresses(),
    Fargate(),
    ResourceWebhook(),
    ManagedUpgrades(),
)
READERS: tuple[FileReader, ...] = (AwsFiles(),)
