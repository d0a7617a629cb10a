"""What cluster-autoscaler takes the nodes of an empty group to be, having none to look at."""

from typing import Any, NamedTuple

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
from bayplan.platforms.aws.labels import OS, TEMPLATE_TAG, TEMPLATE_TAGS
from bayplan.platforms.derived import derive, node_group_data
from bayplan.simulation.node_groups import NodeGroup

_CAPACITY = "capacity.cluster-autoscaler.kubernetes.io/"
_SIZES = {"cpu": "cpu", "memory": "memory", "maxPods": "pods", "ephemeral-disk": "ephemeral-storage"}


class _SelfManaged(Model, frozen=True):
    name: str = ""
    tags: dict[str, Any] = {}
    propagates: bool = msgspec.field(default=False, name="propagateASGTags")


class _Eksctl(Model, frozen=True):
    node_groups: tuple[_SelfManaged, ...] = ()


class _Tagged(NamedTuple):
    tags: Labels
    document: Document
    at: FieldPath
    propagates: bool = False  # the group's own labels and taints become tags too


def by_tags(cluster: Cluster, group: NodeGroup, real: Node) -> Node | None:
    """For an Auto Scaling group. None if the autoscaler knows better: from a node that it has seen, or from EKS."""
    if group.nodes or any(node.labels.get(NODE_GROUP) == group.name for node in cluster.nodes.by_row):
        return None
    instance, written = instances.find(cluster.objects, real.instance_type), _tags_of(cluster, group)
    if instance is None or written is None:
        return None
    known = real.labels if written.propagates else sizing.labels(instance, real.zone, real.labels[OS])
    taints = (*(real.spec.taints if written.propagates else ()), *_taints(written.tags))
    room = {**real.allocatable, **_resources(written)}
    node = real.with_labels(known | _under(written.tags, "label")).renamed(real.name)
    return replace(node, spec=NodeSpec(taints=taints), status=replace(real.status, allocatable=room))


def _tags_of(cluster: Cluster, group: NodeGroup) -> _Tagged | None:
    """From an eksctl file, or from Terraform or Pulumi. None if it is no Auto Scaling group of theirs."""
    for config in cluster.objects.all("ClusterConfig.eksctl.io"):
        for index, written in enumerate(config.decode(_Eksctl).node_groups):
            if written.name == group.name:
                tags = {key: _as_tag(value) for key, value in written.tags.items()}
                return _Tagged(tags, config, ("nodeGroups", index, "tags"), written.propagates)
    if group.document and (text := group.document.obj.metadata.annotations.get(TEMPLATE_TAGS)):
        at = ("metadata", "annotations", TEMPLATE_TAGS)
        try:
            return _Tagged(msgspec.json.decode(text, type=dict[str, str]), group.document, at)
        except msgspec.DecodeError as error:
            raise group.document.error(str(error), at) from None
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
    prefix = f"{TEMPLATE_TAG}{what}/"
    return {key.removeprefix(prefix): value for key, value in tags.items() if key.startswith(prefix)}


def _taints(tags: Labels) -> list[Taint]:
    """Each is `value:Effect`. The autoscaler passes over any other."""
    written = ((key, *text.rpartition(":")) for key, text in _under(tags, "taint").items())
    return [Taint(key, effect, value) for key, value, colon, effect in written if colon and effect in EFFECTS]


def _resources(written: _Tagged) -> dict[str, Quantity]:
    found = {}
    for name, text in _under(written.tags, "resources").items():
        try:
            found[name] = parse_quantity(text)
        except ValueError as error:
            raise written.document.error(str(error), (*written.at, f"{TEMPLATE_TAG}resources/{name}")) from None
    return found
