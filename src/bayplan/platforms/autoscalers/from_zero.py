"""What cluster-autoscaler takes the nodes of an empty group to be, having none to look at."""

from typing import Any

import msgspec
from msgspec.structs import replace

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath, Labels, Model
from bayplan.kube.node import NODE_GROUP, Node, NodeSpec
from bayplan.kube.quantity import Quantity, parse_quantity
from bayplan.kube.taints import EFFECTS, Taint
from bayplan.platforms.autoscalers.bounds import Bounds
from bayplan.platforms.aws import instances, sizing
from bayplan.platforms.aws.labels import OS
from bayplan.platforms.derived import derive, node_group_data
from bayplan.simulation.node_groups import NodeGroup

TAG = "k8s.io/cluster-autoscaler/node-template/"
_CAPACITY = "capacity.cluster-autoscaler.kubernetes.io/"
_SIZES = {"cpu": "cpu", "memory": "memory", "maxPods": "pods", "ephemeral-disk": "ephemeral-storage"}


class _SelfManaged(Model, frozen=True):
    name: str = ""
    tags: dict[str, Any] = {}
    propagates: bool = msgspec.field(default=False, name="propagateASGTags")


class _Eksctl(Model, frozen=True):
    node_groups: tuple[_SelfManaged, ...] = ()


def by_tags(cluster: Cluster, group: NodeGroup, real: Node) -> Node | None:
    """For an Auto Scaling group. None if the autoscaler knows better: from a node that it has seen, or from EKS."""
    if group.nodes or any(node.labels.get(NODE_GROUP) == group.name for node in cluster.nodes.by_row):
        return None
    instance = instances.find(cluster.objects, real.instance_type)
    for config in cluster.objects.all("ClusterConfig.eksctl.io"):
        for index, written in enumerate(config.decode(_Eksctl).node_groups):
            if written.name == group.name and instance:
                tags = {key: _as_tag(value) for key, value in written.tags.items()}
                known = real.labels if written.propagates else sizing.labels(instance, real.zone, real.labels[OS])
                taints = (*(real.spec.taints if written.propagates else ()), *_taints(tags))
                room = {**real.allocatable, **_resources(config, ("nodeGroups", index, "tags"), tags)}
                node = real.with_labels(known | _under(tags, "label")).renamed(real.name)
                return replace(node, spec=NodeSpec(taints=taints), status=replace(real.status, allocatable=room))
    return None


def by_annotations(bounds: Bounds) -> NodeGroup | None:
    """A Cluster API group without nodes. None unless it gives both CPU and memory."""
    document = bounds.origin.document
    if document is None:
        return None
    annotations = document.obj.metadata.annotations
    given = {key.removeprefix(_CAPACITY): value for key, value in annotations.items() if key.startswith(_CAPACITY)}
    if not {"cpu", "memory"} <= given.keys():
        return None
    sizes = _SIZES | {"gpu-count": given.get("gpu-type", "nvidia.com/gpu")}
    labels = dict(pair.strip().partition("=")[::2] for pair in given.get("labels", "").split(",") if "=" in pair)
    taints = [text.strip() for text in given.get("taints", "").split(",") if text.endswith(EFFECTS)]
    size = {resource: given[key] for key, resource in sizes.items() if key in given}
    data = node_group_data(document.name, {"count": 0, "size": size, "labels": labels, "taints": taints})
    return bounds.imposed_on(NodeGroup(document.name, document=derive(document, data, ("metadata", "annotations"))))


def _as_tag(value: object) -> str:
    """YAML reads an unquoted `true` as a boolean."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _under(tags: Labels, what: str) -> Labels:
    prefix = f"{TAG}{what}/"
    return {key.removeprefix(prefix): value for key, value in tags.items() if key.startswith(prefix)}


def _taints(tags: Labels) -> list[Taint]:
    """Each is `value:Effect`. The autoscaler passes over any other."""
    written = ((key, *text.rpartition(":")) for key, text in _under(tags, "taint").items())
    return [Taint(key, effect, value) for key, value, colon, effect in written if colon and effect in EFFECTS]


def _resources(config: Document, at: FieldPath, tags: Labels) -> dict[str, Quantity]:
    found = {}
    for name, text in _under(tags, "resources").items():
        try:
            found[name] = parse_quantity(text)
        except ValueError as error:
            raise config.error(str(error), (*at, f"{TAG}resources/{name}")) from None
    return found
