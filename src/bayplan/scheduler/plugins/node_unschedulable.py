"""NodeUnschedulable: cordoned nodes."""

from collections.abc import Iterator

from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.kube.scheduler_config import PluginArgs
from bayplan.kube.taints import CORDON, untolerated
from bayplan.scheduler.framework import Check, Fixed


def checks(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Iterator[Check]:
    cordoned = cluster.nodes.column("cordoned", lambda node: node.spec.unschedulable or None)
    if len(cordoned.values) > 1 and untolerated([CORDON], cls.spec.tolerations, "NoSchedule"):
        yield Fixed("node(s) were unschedulable", ~cordoned.present, lambda _: "cordoned")
