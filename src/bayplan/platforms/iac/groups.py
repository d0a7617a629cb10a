"""A managed node group or an Auto Scaling group, on one side of a change, and the NodeGroup that it amounts to."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from bayplan.kube.document import Document
from bayplan.kube.meta import Json, Labels
from bayplan.kube.node import HOSTNAME, INSTANCE_TYPE, NODE_GROUP, Node
from bayplan.kube.taints import EFFECTS
from bayplan.kube.well_known import inheritable, is_transient
from bayplan.platforms.aws.instances import Catalog
from bayplan.platforms.aws.labels import (
    ARCH,
    CAPACITY_TYPE,
    COMPUTE_TYPE,
    MANAGED_GROUP,
    OS,
    TEMPLATE_TAG,
    TEMPLATE_TAGS,
)
from bayplan.platforms.derived import node_group_data
from bayplan.platforms.eks.launch import Launch
from bayplan.platforms.iac import aws, templates
from bayplan.platforms.iac.resources import Resource, Stack
from bayplan.platforms.iac.spelling import snake_case
from bayplan.platforms.iac.templates import Launched
from bayplan.platforms.iac.values import UNKNOWN, leaves

_DEFAULT_TYPE = "t3.medium"
_DEFAULT_DISK = 20  # GiB
_EFFECTS = {snake_case(effect).upper(): effect for effect in EFFECTS}
_OWNED = (MANAGED_GROUP, NODE_GROUP, COMPUTE_TYPE, "karpenter.sh/nodepool")
# Labels that follow from a node's own type, zone or name.
_PER_NODE = ("topology.", "failure-domain.", "beta.kubernetes.io/", INSTANCE_TYPE, HOSTNAME, ARCH, OS, NODE_GROUP)


@dataclass(frozen=True)
class DeclaredGroup:
    resource: Resource
    name: str
    types: tuple[str, ...]  # empty if nothing in the input says
    scaling: aws.Scaling
    zones: tuple[str, ...]  # empty unless the input has all its subnets
    labels: Labels
    taints: tuple[str, ...]
    template: Launched
    launch: Launch
    template_tags: Labels  # an Auto Scaling group's, for cluster-autoscaler

    @property
    def managed(self) -> bool:
        return self.resource.type == aws.NODE_GROUP

    def attribute(self, setting: str) -> str:
        """One of `aws.Scaling`'s fields, as this resource spells it."""
        if self.managed:
            return self.resource.attribute("scaling_config", setting)
        return self.resource.attribute(setting.replace("desired_size", "desired_capacity"))

    def with_user_data_of(self, was: "DeclaredGroup") -> "DeclaredGroup":
        """For a template that cannot be seen, which is best taken to be like the last."""
        kubelet = was.template.kubelet
        template, taints = self.template._replace(kubelet=kubelet), (*self.taints, *kubelet.taints)
        return replace(self, template=template, labels=self.labels | kubelet.labels, taints=taints)

    def with_marks_of(self, was: "DeclaredGroup") -> "DeclaredGroup":
        """With the labels and taints that `was` has from EKS, and its own from user data."""
        old, new = was.template.kubelet, self.template.kubelet
        labels = {key: value for key, value in was.labels.items() if key not in old.labels} | new.labels
        return replace(
            self, labels=labels, taints=(*(each for each in was.taints if each not in old.taints), *new.taints)
        )

    def node_group(self, count: int, catalog: Catalog, was: "DeclaredGroup", nodes: Sequence[Node]) -> Document | None:
        """Whatever `was` leaves as it is, its running nodes know best. None if the instance type is not known."""
        model = min(nodes, key=lambda node: node.allocatable.get("cpu", 0), default=None)
        if self.types not in (was.types, ()):
            model = None
        names = [model.instance_type] if model else self.types or [_DEFAULT_TYPE]
        instance = min(filter(None, map(catalog.get, names)), key=lambda t: (t.vcpus, t.memory_mib), default=None)
        kubelet = self.template.kubelet
        launch = self.launch.with_kubelet(kubelet, instance)
        size = self._size_kept(model, was) if model else {}
        if not (instance or {"cpu", "memory"} <= size.keys()):
            return None
        spec = {
            "count": count,
            "minCount": self.scaling.min_size,
            "maxCount": self.scaling.max_size,
            "instanceType": instance.name if instance else names[0],
            "size": size | ({"pods": str(kubelet.max_pods)} if kubelet.max_pods else {}),
            "zones": list(self.zones) or sorted({node.zone for node in nodes if node.zone}),
            "labels": _other_labels(nodes, was) | self.labels,
            "taints": list(dict.fromkeys([*_other_taints(nodes, was), *self.taints])),
        }
        annotations = launch.annotations
        if not self.managed:
            annotations = annotations | {TEMPLATE_TAGS: json.dumps(self.template_tags, sort_keys=True)}
        return Document.of(node_group_data(self.name, spec, annotations=annotations), self.resource.source)

    def _size_kept(self, model: Node, was: "DeclaredGroup") -> dict[str, str]:
        old, new = was.template.kubelet, self.template.kubelet
        stale = set()
        reserved = [(each.kube_reserved, each.system_reserved, each.eviction_hard) for each in (old, new)]
        if reserved[0] != reserved[1]:
            stale |= {"cpu", "memory", "ephemeral-storage"}
        recalculated = not was.template.seen or (self.launch.calculated and self.launch.prefixes)
        edited = (old.max_pods, old.max_pods_expression) != (new.max_pods, new.max_pods_expression)
        if self.template.seen and (edited or recalculated):
            stale.add("pods")
        if self.template.seen and self.launch.volume_gib != was.launch.volume_gib:
            stale.add("ephemeral-storage")
        return {name: f"{milli}m" for name, milli in model.allocatable.items() if name not in stale}


def describe(
    resource: Resource, stack: Stack, zones: Mapping[str, str], *, before: bool, prefixes: bool
) -> DeclaredGroup:
    """`zones` are those of the subnets, by id."""
    template = templates.launched(resource, stack, before=before)
    side, types = resource.before if before else resource.after, [template.settings.instance_type]
    tags: Labels = {}
    if resource.type == aws.NODE_GROUP:
        group = resource.decode(aws.NodeGroup, before=before)
        name = _name(resource, side, "node_group_name", group.node_group_name_prefix)
        types = types if any(types) else list(group.instance_types)
        scaling, subnets, subnets_at = group.scaling_config, group.subnet_ids, "subnet_ids"
        labels = {MANAGED_GROUP: name, CAPACITY_TYPE: group.capacity_type or "ON_DEMAND"} | group.labels
        labels |= {OS: "windows"} if group.ami_type.startswith("WINDOWS") else {}
        taints = [
            f"{each.key}={each.value}:{_EFFECTS[each.effect]}".replace("=:", ":")
            for each in group.taint
            if each.key and each.effect in _EFFECTS
        ]
    else:
        group, own = aws.NodeGroup(), resource.decode(aws.AutoScalingGroup, before=before)
        name = _name(resource, side, "name", own.name_prefix)
        types = [each.instance_type for each in own.mixed_instances_policy.launch_template.override] or types
        scaling = aws.Scaling(own.desired_capacity, own.min_size, own.max_size)
        subnets, subnets_at, labels, taints = own.vpc_zone_identifier, "vpc_zone_identifier", {}, []
        tags = {tag.key: tag.value for tag in own.tag if tag.key.startswith(TEMPLATE_TAG)}
    if any(value is UNKNOWN for _, value in leaves(side.get(subnets_at))):
        known = [value for _, value in leaves(side[subnets_at]) if isinstance(value, str)]
        new = [each.address for each in stack.yet_to_be_made(aws.SUBNET, resource, (subnets_at,))]
        subnets = (*known, *(new or [""]))
    family = "Bottlerocket" if group.ami_type.startswith("BOTTLEROCKET") else template.family
    percentage = group.update_config.max_unavailable_percentage
    launch = Launch(
        family=family,
        calculated=resource.type == aws.NODE_GROUP and not template.settings.image_id,
        prefixes=prefixes,
        scripted=True,
        instance_types=tuple(filter(None, types)),
        volume_gib=_disk(template.settings, family) or group.disk_size or _DEFAULT_DISK,
        subnets=subnets,
        max_unavailable=f"{percentage}%" if percentage else group.update_config.max_unavailable or 1,
        forced=group.force_update_version,
    )
    return DeclaredGroup(
        resource,
        name,
        launch.instance_types,
        scaling,
        tuple(sorted({zones[each] for each in subnets})) if all(each in zones for each in subnets) else (),
        labels | template.kubelet.labels,
        (*taints, *template.kubelet.taints),
        template,
        launch,
        tags,
    )


def is_node_group(resource: Resource, stack: Stack) -> bool:
    """An Auto Scaling group may have nothing to do with Kubernetes."""
    if resource.type != aws.AUTO_SCALING_GROUP:
        return resource.type == aws.NODE_GROUP
    before = not resource.after
    template = templates.launched(resource, stack, before=before).resource
    tags = resource.decode(aws.AutoScalingGroup, before=before).tag
    tagged = any(tag.key.startswith(("kubernetes.io/cluster/", "k8s.io/cluster")) for tag in tags)
    return tagged or (template is not None and templates.is_for_kubernetes(template))


def members(group: DeclaredGroup, others: Iterable[DeclaredGroup], nodes: Sequence[Node]) -> list[Node] | None:
    """No label names a self-managed group, so its nodes are told by their labels and type. None if that fails."""
    named = [node for node in nodes if node.labels.get(MANAGED_GROUP if group.managed else NODE_GROUP) == group.name]
    if group.managed or named:
        return named
    rivals = [each for each in others if not each.managed and each.resource.address != group.resource.address]
    found = []
    for node in nodes:
        if fit := _fit(group, node):
            best = max((_fit(rival, node) for rival in rivals), default=0)
            if best == fit:
                return None
            found += [node] if fit > best else []
    too_many = group.scaling.max_size is not None and len(found) > group.scaling.max_size
    return None if too_many else found


def _fit(group: DeclaredGroup, node: Node) -> int:
    """How much speaks for the node being the group's; 0 if anything speaks against it."""
    other_type = group.types and node.instance_type not in group.types and not group.labels
    if other_type or any(key in node.labels for key in _OWNED) or not group.labels.items() <= node.labels.items():
        return 0
    return 2 * len(group.labels) + (node.instance_type in group.types)


def _name(resource: Resource, side: Json, attribute: str, prefix: str) -> str:
    """A name that is yet to be generated ends in `new`."""
    if isinstance(name := side.get(attribute), str) and name:
        return name
    last = resource.address.replace("::", ".").rpartition(".")[2]
    own = "".join(letter if letter.isalnum() else "-" for letter in last).strip("-")
    return f"{prefix or f'{own}-'}new"


def _disk(template: aws.LaunchTemplate, family: str) -> int:
    """Bottlerocket keeps pods' data on its second volume."""
    device = "/dev/xvdb" if family == "Bottlerocket" else "/dev/xvda"
    return next((each.ebs.volume_size for each in template.block_device_mappings if each.device_name == device), 0)


def _other_labels(nodes: Sequence[Node], was: DeclaredGroup) -> Labels:
    """Those that all the nodes have from somewhere that the input does not show."""
    first = inheritable(nodes[0].labels) if nodes else {}
    return {
        key: value
        for key, value in first.items()
        if key not in was.labels and not key.startswith(_PER_NODE) and value != nodes[0].name
        if all(node.labels.get(key) == value for node in nodes)
    }


def _other_taints(nodes: Sequence[Node], was: DeclaredGroup) -> list[str]:
    first = nodes[0].spec.taints if nodes else ()
    shared = [str(taint) for taint in first if not is_transient(taint) and all(taint in n.spec.taints for n in nodes)]
    return [taint for taint in shared if taint not in was.taints]
