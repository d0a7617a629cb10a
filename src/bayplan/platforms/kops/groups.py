"""The NodeGroup that an InstanceGroup comes to."""

import re
from collections.abc import Callable

from bayplan.kube.document import Document
from bayplan.kube.meta import Labels
from bayplan.kube.node import INSTANCE_TYPE, Node
from bayplan.kube.quantity import parse_quantity
from bayplan.kube.taints import parse_taint
from bayplan.kube.well_known import CONTROL_PLANE_ROLE, MASTER_ROLE
from bayplan.platforms.aws import instances, sizing
from bayplan.platforms.aws.labels import ARCH
from bayplan.platforms.derived import derive, node_group_data
from bayplan.platforms.kops import effects
from bayplan.platforms.kops.kinds import GROUP_LABEL
from bayplan.platforms.kops.spec import InstanceGroup, InstanceGroupSpec, KopsCluster, Kubelet, Subnet
from bayplan.results.words import listed

Note = Callable[[str, str], None]

_OLD_NAMES_UNTIL = (1, 24)  # of Kubernetes: from then on kOps gives no master label or taint, nor kubernetes.io/role
_API_SERVER_ROLE = "node-role.kubernetes.io/api-server"
_GPU = "nvidia.com/gpu"
_KUBELET_MAX_PODS = 110
_GUESS = {"cpu": parse_quantity(4), "memory": parse_quantity("16Gi")}


def node_group(
    kops: KopsCluster, group: InstanceGroup, count: int, catalog: instances.Catalog, model: Node | None, note: Note
) -> Document:
    """`model` is one of its real nodes, if the input has one that shows the size of a new one."""
    spec, document = group.spec, group.document
    types = instance_types(spec)
    if len(types) > 1:
        note(document.ref, f"estimate: it mixes {listed(types)}; new nodes are taken to be {types[0]}")
    if spec.manager == "Karpenter":
        note(document.ref, "Karpenter makes its nodes; only those in the input, or minSize, are counted")
    for field in effects.unread(kops, group):
        note(document.ref, f"{field} bears on its nodes, and is not read")
    labels, taints = _labels(kops, group), _taints(kops, spec)
    if instance := catalog.get(next(iter(types), "")):
        labels[ARCH] = instance.architecture
    if _has_nvidia(kops, spec, catalog):
        labels["kops.k8s.io/gpu"] = "1"
        if not any(taint.startswith(_GPU) for taint in spec.taints):
            taints.append(f"{_GPU}:NoSchedule")
    size = dict(model.allocatable) if model else _size(kops, group, catalog, note)
    fields = {
        "count": count,
        "minCount": min(spec.bounds[0], count),
        "maxCount": max(spec.bounds[1], count),
        "instanceType": next(iter(types), ""),
        "size": {name: f"{amount}m" for name, amount in size.items()},
        "zones": _zones(kops, group, note),
        "labels": labels | ({INSTANCE_TYPE: types[0]} if types else {}),
        "taints": taints,
    }
    return derive(document, node_group_data(document.name, fields), ("spec",))


def instance_types(spec: InstanceGroupSpec) -> list[str]:
    """A mixed policy overrules machineType."""
    return list(spec.mixed_instances_policy.instances) or spec.machine_type.replace(",", " ").split()


def kubelet_of(kops: KopsCluster, spec: InstanceGroupSpec) -> Kubelet:
    """Of the workers' settings, the control plane takes only the taints."""
    kubelet = kops.spec.kubelet
    if spec.control_plane:
        kubelet = Kubelet(taints=kubelet.taints).under(kops.spec.master_kubelet).under(kops.spec.control_plane_kubelet)
    return kubelet.under(spec.kubelet)


def _has_nvidia(kops: KopsCluster, spec: InstanceGroupSpec, catalog: instances.Catalog) -> bool:
    """On AWS kOps goes by machineType, even where a mixed policy overrules that."""
    enabled = spec.containerd.nvidia_gpu.enabled
    if kops.spec.cloud != "aws":
        return enabled and kops.spec.cloud == "openstack"
    instance = catalog.get(spec.machine_type)
    return (enabled or kops.spec.containerd.nvidia_gpu.enabled) and instance is not None and instance.gpus > 0


def _has_old_names(kops: KopsCluster) -> bool:
    return kops.spec.release is not None and kops.spec.release < _OLD_NAMES_UNTIL


def _labels(kops: KopsCluster, group: InstanceGroup) -> Labels:
    spec, release = group.spec, kops.spec.release
    if spec.control_plane:
        old = {"kubernetes.io/role": "master", MASTER_ROLE: ""}
        names = (
            CONTROL_PLANE_ROLE,
            "kops.k8s.io/kops-controller-pki",
            "node.kubernetes.io/exclude-from-external-load-balancers",
        )
        labels = dict.fromkeys(names, "") if release is None or release >= (1, 20) else {}
        if any(other.spec.role == "APIServer" for other in kops.groups.values()):  # so that feature flag is on
            labels[_API_SERVER_ROLE] = ""
    else:
        role = "node" if spec.role == "Node" else "api-server"
        old, labels = {"kubernetes.io/role": role}, {f"node-role.kubernetes.io/{role}": ""}
    # With no version to go by, a selector for either name should find its nodes.
    labels |= old if release is None or _has_old_names(kops) else {}
    if spec.role == "Node" and spec.containerd.gvisor.enabled:
        labels["kops.k8s.io/gvisor"] = "1"
    return labels | kubelet_of(kops, spec).node_labels | spec.node_labels | {GROUP_LABEL: group.document.name}


def _taints(kops: KopsCluster, spec: InstanceGroupSpec) -> list[str]:
    taints = [*kubelet_of(kops, spec).taints, *spec.taints]
    if spec.role == "APIServer":
        taints.append(f"{_API_SERVER_ROLE}:NoSchedule")
    elif spec.control_plane and not _has_old_names(kops):
        taints.append(f"{CONTROL_PLANE_ROLE}:NoSchedule")
    elif spec.control_plane and not taints:  # in those days, any taint of the user's took its place
        taints.append(f"{MASTER_ROLE}:NoSchedule")
    return list(dict.fromkeys(str(parse_taint(taint)) for taint in taints))


def _zones(kops: KopsCluster, group: InstanceGroup, note: Note) -> list[str]:
    listed_subnets = kops.spec.subnets + kops.spec.networking.subnets
    subnets = {subnet.name: subnet.zone for subnet in listed_subnets}
    for index, name in enumerate(group.spec.subnets):
        if subnets and name not in subnets:
            raise group.document.error(
                f"the cluster has no such subnet, only {listed(subnets)}", ("spec", "subnets", index)
            )
    if group.spec.subnets and not (subnets or group.spec.zones):
        note(group.document.ref, "estimate: the Cluster's subnets are not in the input, so each is taken for a zone")
    zones = group.spec.zones or [
        subnets.get(name, name) for name in group.spec.subnets or _default_subnets(listed_subnets)
    ]
    return list(dict.fromkeys(filter(None, zones)))


def _default_subnets(subnets: tuple[Subnet, ...]) -> list[str]:
    usable = [subnet for subnet in subnets if subnet.type != "Utility"]
    return [subnet.name for subnet in usable if subnet.type != "DualStack"] or [subnet.name for subnet in usable]


def _size(kops: KopsCluster, group: InstanceGroup, catalog: instances.Catalog, note: Note) -> dict[str, int]:
    """Unlike EKS, kOps reserves nothing for the system unless told to, and by default allows at most 110 pods."""
    spec, ref, kubelet = group.spec, group.document.ref, kubelet_of(kops, group.spec)
    name = next(iter(instance_types(spec)), "")
    instance, pods = catalog.get(name), kubelet.max_pods or _KUBELET_MAX_PODS
    if instance is None:
        note(ref, f"estimate: the size of {name or 'its machines'} is not known, and is taken as 4 CPUs and 16Gi")
        return {**_GUESS, "pods": parse_quantity(pods)}
    if kops.spec.networking.uses_enis and not kubelet.max_pods:
        pods = min(pods, sizing.default_max_pods(instance))
    kube, system = kubelet.kube_reserved, kubelet.system_reserved
    reserved = {resource: kube.get(resource, 0) + system.get(resource, 0) for resource in (*kube, *system)}
    volume = spec.root_volume_size or (64 if spec.control_plane else 128)
    eviction = _eviction_memory(kubelet, sizing.memory_capacity(instance))
    note("cluster", "estimate: a kOps node's memory is its instance type's, less 7.5% and what its kubelet reserves")
    return dict(sizing.allocatable(instance, pods, volume_gib=volume, reserved=reserved, eviction_memory=eviction))


def _eviction_memory(kubelet: Kubelet, capacity: int) -> int:
    written = "memory.available<100Mi" if kubelet.eviction_hard is None else kubelet.eviction_hard
    found = re.search(r"memory\.available<(\d{1,15}(?:\.\d{1,9})?)(%|[KMG]i|[kMG]|)", written, re.ASCII)
    if found is None:
        return 0
    return int(capacity * float(found[1]) / 100) if found[2] == "%" else parse_quantity(found[1] + found[2])
