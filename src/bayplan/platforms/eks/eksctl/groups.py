"""A ClusterConfig's node groups, as NodeGroups."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import msgspec
from msgspec.structs import asdict, replace

from bayplan.kube.document import Document, InputError
from bayplan.kube.meta import FieldPath, Labels
from bayplan.kube.node import REGION, Node
from bayplan.kube.quantity import parse_quantity
from bayplan.kube.validation.basics import Invalid, check_labels
from bayplan.kube.validation.objects import check_taints
from bayplan.platforms.aws import instances, user_data
from bayplan.platforms.aws.instances import Catalog
from bayplan.platforms.aws.labels import CAPACITY_TYPE, EKSCTL_CLUSTER, EKSCTL_GROUP, MANAGED_GROUP, OS
from bayplan.platforms.aws.user_data import Kubelet
from bayplan.platforms.derived import derive, node_group_data
from bayplan.platforms.eks.eksctl.config import ClusterConfig, InstanceSelector, NodeGroupConfig
from bayplan.platforms.eks.launch import Launch

_DEFAULT_TYPE = "m5.large"
_ORIGINS: dict[FieldPath, FieldPath] = {
    ("spec", "count"): ("desiredCapacity",),
    ("spec", "minCount"): ("minSize",),
    ("spec", "maxCount"): ("maxSize",),
    ("spec", "instanceType"): ("instanceType",),
    ("spec", "zones"): ("availabilityZones",),
    ("spec", "labels"): ("labels",),
    ("spec", "taints"): ("taints",),
}


@dataclass(frozen=True)
class GroupReader:
    document: Document
    config: ClusterConfig
    at: FieldPath
    group: NodeGroupConfig
    types: Catalog
    nodes: Sequence[Node]  # those that the group has already
    note: Callable[[str, str], None]

    @property
    def managed(self) -> bool:
        return self.at[0] == "managedNodeGroups"

    def node_group(self, count: int, *, prefixes: bool) -> Document:
        self._check()
        group, names = self.group, self._type_names()
        instance = min(filter(None, map(self.types.get, names)), key=lambda t: (t.vcpus, t.memory_mib), default=None)
        if instance and len(names) > 1:
            self._note(f"estimate: of its {len(names)} instance types, each node is taken to be {instance.name}")
        max_pods = self._kubelet.max_pods
        written_at = next((at for at, each in reversed(self._settings.items()) if each.max_pods), ("maxPodsPerNode",))
        # A type that is not in the table can be sized from a node that exists.
        size = {} if instance else {name: f"{milli}m" for name, milli in self.nodes[0].allocatable.items()}
        spec = {
            "count": count,
            "minCount": group.count if group.min_size is None else group.min_size,
            "maxCount": group.count if group.max_size is None else group.max_size,
            "instanceType": instance.name if instance else names[0],
            "size": size | ({"pods": str(max_pods)} if max_pods else {}),
            "zones": self._zones(),
            "labels": self._labels() | self._kubelet.labels,
            "taints": list(dict.fromkeys([*self._taints(), *self._kubelet.taints])),
        }
        launch = self._launch(names, prefixes=prefixes).with_kubelet(self._kubelet, instance)
        if self._kubelet.max_pods_expression is not None and not launch.usual_max_pods:
            self._note("its maxPodsExpression is more than arithmetic; the image's default max-pods is assumed")
        data = node_group_data(group.name, spec, annotations=launch.annotations)
        return derive(self.document, data, self.at, _ORIGINS | {("spec", "size", "pods"): written_at})

    def refusal(self) -> tuple[FieldPath, str] | None:
        """A field that is well formed, but that eksctl rejects beside the others."""
        group = self.group
        if group.min_size is not None and group.count < group.min_size:
            return (*self.at, "desiredCapacity"), "must not be below minSize"
        if group.max_size is not None and group.count > group.max_size:
            return (*self.at, "maxSize"), "must not be below desiredCapacity or minSize"
        if self.managed and group.max_pods_per_node and (group.custom_image or group.launch_template):
            return (*self.at, "maxPodsPerNode"), "cannot be set beside a custom ami or a launchTemplate"
        return None

    def _check(self) -> None:
        group = self.group
        if refusal := self.refusal():
            raise self.document.error(refusal[1], refusal[0])
        if self.managed and isinstance(group.taints, dict) and group.taints:
            raise self._error("a managed group takes a list of key, value and effect", "taints")
        try:
            check_labels(group.labels, ("labels",))
            check_taints(self._taints(), ("taints",))
        except Invalid as invalid:
            raise self._error(invalid.cause, *invalid.field) from None

    def _type_names(self) -> list[str]:
        group = self.group
        field: FieldPath = ("instanceTypes",) if group.instance_types else ("instancesDistribution", "instanceTypes")
        names = group.instance_types or group.instances_distribution.instance_types
        if not names and group.instance_type not in ("", "mixed"):
            field, names = ("instanceType",), (group.instance_type,)
        running = self.nodes[0].instance_type if self.nodes else ""
        for name in names:
            if name not in self.types and name != running:
                raise self._error(instances.unknown_type(name, self.types), *field)
        if names:
            return list(names)
        if running and (group.launch_template or group.instance_selector != InstanceSelector()):
            return [running]
        if group.launch_template:
            self._note(
                f"estimate: its launch template is not in the input, so its nodes are taken to be {_DEFAULT_TYPE}"
            )
        return self._selected_types() if group.instance_selector != InstanceSelector() else [_DEFAULT_TYPE]

    def _selected_types(self) -> list[str]:
        wanted = self.group.instance_selector
        written = re.fullmatch(r"(\d{1,9}(?:\.\d+)?)\s*(?:([gm])(?:i?b|i)?)?|", str(wanted.memory).lower())
        if written is None:
            raise self._error("is not an amount of memory, such as 4 or 4GiB", "instanceSelector", "memory")
        mib = float(written[1] or 0) * (1 if written[2] == "m" else 1024)
        architecture = "arm64" if wanted.cpu_architecture == "arm64" else "amd64"
        names = [
            each.name
            for each in self.types.values()
            if wanted.vcpus in (0, each.vcpus) and mib in (0, each.memory_mib) and wanted.gpus in (None, each.gpus)
            if each.architecture == architecture and wanted.neuron_devices in (None, each.neuron_devices)
        ]
        try:
            names = [name for name in names if re.search(wanted.allow, name)]
            names = [name for name in names if not (wanted.deny and re.search(wanted.deny, name))]
        except re.error:
            raise self._error("allow or deny is not a regular expression", "instanceSelector") from None
        if not names:
            raise self._error("matches no known instance type", "instanceSelector")
        return names

    @cached_property
    def _settings(self) -> dict[FieldPath, Kubelet]:
        """What reaches the kubelet, by the field that would set max-pods there. Later ones win."""
        group = self.group
        field: FieldPath = ("kubeletExtraConfig", "evictionHard", "memory.available")
        try:
            parse_quantity(group.kubelet_extra_config.eviction_hard.get("memory.available", "0").removesuffix("%"))
            field = ("bottlerocket", "settings", "kubernetes")
            bottlerocket = user_data.from_bottlerocket(group.bottlerocket.settings.get("kubernetes", {}))
            field = ("overrideBootstrapCommand",)
            script = user_data.read(group.override_bootstrap_command)
        except ValueError as error:
            raise self._error(str(error), *field) from None
        if not self.managed:
            bottlerocket = replace(bottlerocket, max_pods=0)
        return {
            ("kubeletExtraConfig", "maxPods"): Kubelet(**asdict(group.kubelet_extra_config)),
            ("bottlerocket", "settings", "kubernetes", "max-pods"): bottlerocket,
            ("maxPodsPerNode",): Kubelet(max_pods=group.max_pods_per_node),
            ("overrideBootstrapCommand",): script,
        }

    @cached_property
    def _kubelet(self) -> Kubelet:
        return reduce(Kubelet.overlaid, self._settings.values())

    def _zones(self) -> list[str]:
        group, config, subnets = self.group, self.config, self.config.vpc.subnets
        side = subnets.private if group.private_networking else subnets.public
        named = {
            key: each for key, each in (subnets.public | subnets.private | side).items() if self._uses(key, each.id)
        }
        in_vpc = [each.az or key for key, each in (named or side).items()]
        region = config.metadata.region
        zones = (
            group.availability_zones
            or group.local_zones
            or [zone for zone in in_vpc if region and zone.startswith(region)]
            or config.availability_zones
            or sorted(node.zone for node in self.nodes if node.zone)
        )
        if not zones and region:
            self.note("cluster", f"estimate: eksctl picks zones at random; they are taken to be {region}a, b and c")
            zones = [region + letter for letter in "abc"]
        return list(dict.fromkeys(zones))

    def _uses(self, key: str, subnet_id: str) -> bool:
        return key in self.group.subnets or subnet_id in self.group.subnets

    def _labels(self) -> Labels:
        group, metadata = self.group, self.config.metadata
        labels = {EKSCTL_CLUSTER: metadata.name, EKSCTL_GROUP: group.name}
        labels |= {REGION: metadata.region} if metadata.region else {}
        labels |= {OS: "windows"} if group.ami_family.lower().startswith("windows") else {}
        if self.managed:
            labels |= {MANAGED_GROUP: group.name, CAPACITY_TYPE: "SPOT" if group.spot else "ON_DEMAND"}
        return labels | group.labels

    def _taints(self) -> list[str]:
        taints = self.group.taints
        if isinstance(taints, dict):  # each value is `value:Effect`, `:Effect` or `Effect`
            return [f"{key}={value}" if ":" in value else f"{key}:{value}" for key, value in taints.items()]
        return [str(taint) for taint in taints]

    def _launch(self, names: list[str], *, prefixes: bool) -> Launch:
        group, update = self.group, self.group.update_config
        side = self.config.vpc.subnets.private if group.private_networking else self.config.vpc.subnets.public
        ids = [side[name].id if name in side else name for name in group.subnets] or [s.id for s in side.values()]
        # Only EKS can change the labels and taints of running nodes.
        fixed = (str(self.config.metadata.version), group.spot) if self.managed else (group.labels, self._taints())
        image = (group.ami, group.release_version, group.launch_template, group.override_bootstrap_command, fixed)
        data_disk = group.ami_family.lower().startswith("bottlerocket")
        percentage = update.max_unavailable_percentage
        return Launch(
            family=group.ami_family[:1].upper() + group.ami_family[1:],
            image=msgspec.json.encode(image, order="sorted").decode(),
            calculated=self.managed and not group.custom_image,
            prefixes=prefixes,
            scripted=bool(self._settings["overrideBootstrapCommand",].max_pods),
            instance_types=tuple(names),
            volume_gib=group.volume_size,
            extra_volumes=len(group.additional_volumes) + (1 if data_disk else 0),
            subnets=tuple(filter(None, ids)),
            private=group.private_networking,
            max_unavailable=f"{percentage}%" if percentage else update.max_unavailable or 1,
        )

    def _note(self, reason: str) -> None:
        self.note(f"nodegroup/{self.group.name}", reason)

    def _error(self, cause: str, *field: str | int) -> InputError:
        return self.document.error(cause, self.at + field)
