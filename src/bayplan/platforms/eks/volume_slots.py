"""How many EBS volumes a node takes, where no CSINode says."""

from bayplan.cluster.state import Cluster
from bayplan.kube.node import Node
from bayplan.platforms.aws import instances

EXTRA_VOLUMES = "bayplan/extra-volumes"  # on a node that has disks of its own beside the root


class VolumeSlots:
    driver = "ebs.csi.aws.com"

    def is_present(self, cluster: Cluster) -> bool:
        return False  # it has no hook that runs for each pod

    def attach_limit(self, node: Node) -> int | None:
        """As the driver counts when it starts, by which time aws-node has usually attached a second ENI."""
        instance = instances.with_unsized().get(node.instance_type)
        if instance is None:
            return None
        extra = node.metadata.annotations.get(EXTRA_VOLUMES, "")
        disks = 1 + (int(extra) if extra.isdecimal() else 0)
        return max(instance.ebs_slots - disks - (0 if instance.ebs_dedicated else 1), 1)
