"""Volumes, claims and storage classes."""

from typing import Literal

import msgspec

from bayplan.kube.meta import Model, Object, ObjectMeta
from bayplan.kube.quantity import ResourceList
from bayplan.kube.selectors import LabelSelector, NodeSelector

NO_PROVISIONER = "kubernetes.io/no-provisioner"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
_LEGACY_CLASS = "volume.beta.kubernetes.io/storage-class"


class ClaimResources(Model, frozen=True):
    requests: ResourceList = {}


class ClaimSpec(Model, frozen=True):
    access_modes: tuple[str, ...] = ()
    storage_class_name: str | None = None
    volume_name: str = ""
    volume_mode: str = "Filesystem"
    selector: LabelSelector | None = None
    resources: ClaimResources = ClaimResources()


class Phase(Model, frozen=True):
    phase: str = ""


class Claim(Object, frozen=True):
    spec: ClaimSpec = ClaimSpec()
    status: Phase = Phase()

    @property
    def class_name(self) -> str | None:
        """None asks for the default class; the empty string for no class."""
        return self.metadata.annotations.get(_LEGACY_CLASS, self.spec.storage_class_name)

    @property
    def size(self) -> int:
        return self.spec.resources.requests.get("storage", 0)


class ClaimTemplate(Model, frozen=True):
    metadata: ObjectMeta = ObjectMeta()
    spec: ClaimSpec = ClaimSpec()


class ClaimSource(Model, frozen=True):
    claim_name: str


class EphemeralSource(Model, frozen=True):
    volume_claim_template: ClaimTemplate = ClaimTemplate()


class EmptyDirSource(Model, frozen=True):
    medium: str = ""


class HostPathSource(Model, frozen=True):
    path: str = ""


class ImageSource(Model, frozen=True):
    reference: str = ""


class CsiSource(Model, frozen=True):
    driver: str = ""
    volume_handle: str = ""


class InTreeDisk(Model, frozen=True):
    """A cloud disk named directly, from before CSI."""


class KeyToPath(Model, frozen=True):
    key: str = ""


class ConfigSource(Model, frozen=True):
    """Any reference to a Secret or a ConfigMap: from a volume, from envFrom, or to one key."""

    name: str = ""
    secret_name: str = ""  # a volume's word for it
    key: str = ""
    items: tuple[KeyToPath, ...] = ()
    optional: bool = False


class Projection(Model, frozen=True):
    secret: ConfigSource | None = None
    config_map: ConfigSource | None = None


class ProjectedSource(Model, frozen=True):
    sources: tuple[Projection, ...] = ()


class Volume(Model, frozen=True):
    name: str = ""
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: EphemeralSource | None = None
    empty_dir: EmptyDirSource | None = None
    host_path: HostPathSource | None = None
    image: ImageSource | None = None
    aws_elastic_block_store: InTreeDisk | None = None
    gce_persistent_disk: InTreeDisk | None = None
    azure_disk: InTreeDisk | None = None
    iscsi: InTreeDisk | None = None
    rbd: InTreeDisk | None = None
    secret: ConfigSource | None = None
    config_map: ConfigSource | None = None
    projected: ProjectedSource | None = None

    @property
    def in_tree_disk(self) -> bool:
        return any((self.aws_elastic_block_store, self.gce_persistent_disk, self.azure_disk, self.iscsi, self.rbd))


class ClaimReference(Model, frozen=True):
    name: str = ""
    namespace: str = ""


class VolumeNodeAffinity(Model, frozen=True):
    required: NodeSelector | None = None


class PersistentVolumeSpec(Model, frozen=True):
    capacity: ResourceList = {}
    access_modes: tuple[str, ...] = ()
    storage_class_name: str = ""
    volume_mode: str = "Filesystem"
    claim_ref: ClaimReference | None = None
    node_affinity: VolumeNodeAffinity = VolumeNodeAffinity()
    csi: CsiSource | None = None
    aws_elastic_block_store: InTreeDisk | None = None
    gce_persistent_disk: InTreeDisk | None = None
    azure_disk: InTreeDisk | None = None
    iscsi: InTreeDisk | None = None
    fc: InTreeDisk | None = None


class PersistentVolume(Object, frozen=True):
    spec: PersistentVolumeSpec = PersistentVolumeSpec()
    status: Phase = Phase()

    @property
    def class_name(self) -> str:
        return self.metadata.annotations.get(_LEGACY_CLASS, self.spec.storage_class_name)

    @property
    def size(self) -> int:
        return self.spec.capacity.get("storage", 0)


class TopologyValues(Model, frozen=True):
    key: str
    values: tuple[str, ...] = ()


class TopologyTerm(Model, frozen=True):
    match_label_expressions: tuple[TopologyValues, ...] = ()


class StorageClass(Object, frozen=True):
    provisioner: str = ""
    volume_binding_mode: Literal["Immediate", "WaitForFirstConsumer"] = "Immediate"
    allowed_topologies: tuple[TopologyTerm, ...] = ()

    @property
    def is_default(self) -> bool:
        keys = ("storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")
        return any(self.metadata.annotations.get(key) == "true" for key in keys)


class AttachLimit(Model, frozen=True):
    count: int | None = None


class CsiNodeDriver(Model, frozen=True):
    name: str
    node_id: str = msgspec.field(default="", name="nodeID")
    topology_keys: tuple[str, ...] = ()
    allocatable: AttachLimit = AttachLimit()


class CsiNodeSpec(Model, frozen=True):
    drivers: tuple[CsiNodeDriver, ...] = ()


class CsiNode(Object, frozen=True):
    spec: CsiNodeSpec = CsiNodeSpec()


class CsiDriverSpec(Model, frozen=True):
    attach_required: bool = True
    storage_capacity: bool = False


class CsiDriver(Object, frozen=True):
    spec: CsiDriverSpec = CsiDriverSpec()
