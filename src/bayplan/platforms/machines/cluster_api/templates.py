"""What a group's bootstrap and infrastructure templates say of its nodes."""

import dataclasses
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple, TypeVar

from bayplan.kube.document import Document
from bayplan.kube.meta import Model
from bayplan.kube.node import INSTANCE_TYPE
from bayplan.kube.quantity import parse_quantity
from bayplan.platforms.aws import instances, sizing
from bayplan.platforms.aws.labels import ARCH
from bayplan.platforms.fields import Field, decode_field, spec_of
from bayplan.platforms.machines import model
from bayplan.platforms.machines.cluster_api import kubeadm, types
from bayplan.platforms.machines.model import MachineGroupSpec
from bayplan.platforms.machines.objects import MachineObjects

M = TypeVar("M", bound=Model)

INFRASTRUCTURE = ".infrastructure.cluster.x-k8s.io"
BOOTSTRAP = ".bootstrap.cluster.x-k8s.io"
_READ = ("hardwareAffinity", "numCPUs", "memoryMiB")
# Across providers: a machine's image, its place, its network and who may reach it.
_HARMLESS = """*mage* ami template templateOverride backend bootOptions extraMounts cloneMode snapshot server thumbprint
    datacenter datastore folder resourcePool storagePolicyName network ssh* iam* identity* additionalTags tagIDs
    *ecurityGroup* publicIP instanceMetadataOptions cloudInit providerID* powerOffMode bootstrapTimeout"""


class TemplatePart(NamedTuple):
    """The part of an object that describes a machine. `field` is None if the object is not in the input."""

    ref: types.Ref
    field: Field | None

    @property
    def missing(self) -> bool:
        return bool(self.ref.name) and self.field is None

    def decode(self, type_: type[M]) -> M:
        return decode_field(self.field, type_) if self.field else type_()


def find(objects: MachineObjects, ref: types.Ref, api_group: str, near: Document) -> TemplatePart:
    """A MachinePool refers to plain objects, and all others to templates of them."""
    document = objects.named(ref.kind + api_group, ref.name, near)
    if document is None:
        return TemplatePart(ref, None)
    return TemplatePart(
        ref, spec_of(document).under("template.spec") if ref.kind.endswith("Template") else spec_of(document)
    )


def is_harmless(infrastructure_field: str) -> bool:
    return any(fnmatchcase(infrastructure_field, pattern) for pattern in _HARMLESS.split())


def furnished(group: MachineGroupSpec, bootstrap: TemplatePart, infrastructure: TemplatePart) -> MachineGroupSpec:
    """The group with what its templates add to what it says itself."""
    config, machine = bootstrap.decode(types.KubeadmConfig), infrastructure.decode(types.Infrastructure)
    instance = instances.built_in().get(machine.instance_type) if machine.instance_type else None
    labels = model.kubeadm_labels(group.version) if group.control_plane else {}
    given = {"cpu": machine.num_cpus, "memory": machine.memory_mib * 2**20, "pods": kubeadm.max_pods(config)}
    if instance and instance.vcpus:
        labels |= {INSTANCE_TYPE: instance.name, ARCH: instance.architecture}
        given |= {"cpu": instance.vcpus, "memory": sizing.memory_capacity(instance) // 1000}
    read = (*_READ, "instanceType") if instance and instance.vcpus and not instance.gpus else _READ
    default = model.kubeadm_taints(group.version) if group.control_plane else ()
    first, joining = (
        kubeadm.taints(phase.node_registration, default, bootstrap.field) + group.taints
        for phase in (config.init_configuration, config.join_configuration)
    )
    # Without its template any hardware is taken to do, so that a shortage which is found is a real one.
    on_hardware = infrastructure.ref.kind.startswith("Tinkerbell")
    return dataclasses.replace(
        group,
        hardware=machine.hardware_affinity.compiled() if on_hardware else None,
        hardware_field=infrastructure.field.at("hardwareAffinity") if infrastructure.field else None,
        labels=labels | kubeadm.node_labels(config) | group.labels,
        taints=joining,
        first_taints=first if group.control_plane else None,
        size={name: parse_quantity(amount) for name, amount in given.items() if amount} | dict(group.size),
        missing=(*group.missing, *(str(each.ref) for each in (infrastructure, bootstrap) if each.missing)),
        unread=(*group.unread, *_unread(bootstrap, infrastructure, read)),
    )


def _unread(bootstrap: TemplatePart, infrastructure: TemplatePart, read: tuple[str, ...]) -> Iterator[Field]:
    if bootstrap.field and bootstrap.field.document.kind.startswith("Kubeadm"):
        yield from kubeadm.unread(bootstrap.field)
    elif bootstrap.field and bootstrap.field.value:
        yield bootstrap.field
    if infrastructure.field and isinstance(written := infrastructure.field.value, dict):
        yield from (infrastructure.field.at(key) for key in written if key not in read and not is_harmless(key))
