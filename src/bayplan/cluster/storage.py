"""Which claims are bound to which volumes, and where those are attached."""

from collections.abc import Iterable, Mapping

from bayplan.cluster.buckets import Counts
from bayplan.cluster.objects import Objects
from bayplan.cluster.pods import PodClass
from bayplan.kube.document import Document
from bayplan.kube.meta import ObjectMeta
from bayplan.kube.selectors import compile_selector
from bayplan.kube.storage import Claim, PersistentVolume, StorageClass

CLAIM = "PersistentVolumeClaim"
# Disks from before CSI count against the driver that took them over.
_MIGRATED = {
    "kubernetes.io/aws-ebs": "ebs.csi.aws.com",
    "kubernetes.io/gce-pd": "pd.csi.storage.gke.io",
    "kubernetes.io/azure-disk": "disk.csi.azure.com",
}
# Stands in for a volume that must exist but is not in the input. Any node can reach it.
UNKNOWN_VOLUME = PersistentVolume(metadata=ObjectMeta(name="(unknown)"))


def claim_ref(namespace: str, name: str) -> str:
    return f"persistentvolumeclaim/{namespace}/{name}"


def claim_refs(cls: PodClass) -> list[str]:
    return [claim_ref(cls.namespace, name) for name in cls.claims]


class Storage:
    """Claims are named by their references throughout."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._bindings: dict[str, PersistentVolume] = {}  # those that the input does not state
        self._taken: set[str] = set()
        self._users: Counts[str] = Counts()
        self._attached: Counts[str] = Counts()
        self._counted_under: dict[str, str] = {}

    def fork(self, objects: Objects) -> "Storage":
        fork = Storage(objects)
        fork._bindings, fork._taken = dict(self._bindings), set(self._taken)
        fork._users, fork._attached = self._users.fork(), self._attached.fork()
        fork._counted_under = dict(self._counted_under)
        return fork

    def claim(self, ref: str) -> Claim | None:
        document = self._objects.get(CLAIM, ref)
        return document.view(Claim) if document else None

    def volume(self, ref: str) -> PersistentVolume | None:
        """The volume that a claim is bound to."""
        if ref in self._bindings:
            return self._bindings[ref]
        claim = self.claim(ref)
        if claim is None or not claim.spec.volume_name:
            return None
        document = self._objects.get("PersistentVolume", f"persistentvolume/{claim.spec.volume_name}")
        return document.view(PersistentVolume) if document else UNKNOWN_VOLUME

    def bind(self, ref: str, volume: PersistentVolume) -> None:
        self._bindings[ref] = volume
        self._taken.add(volume.metadata.name)

    def unbind(self, ref: str) -> None:
        """The volume stays taken: it is released or deleted, never offered again."""
        self._bindings.pop(ref, None)

    def class_name(self, claim: Claim) -> str:
        if claim.class_name is not None:
            return claim.class_name
        return self._objects.derived("StorageClass", _default_class)

    def storage_class(self, claim: Claim) -> StorageClass | None:
        document = self._objects.get("StorageClass", f"storageclass/{self.class_name(claim)}")
        return document.view(StorageClass) if document else None

    def waits_for_pod(self, claim: Claim) -> bool:
        storage_class = self.storage_class(claim)
        return storage_class is not None and storage_class.volume_binding_mode == "WaitForFirstConsumer"

    def offers(self, claim: Claim) -> list[PersistentVolume]:
        """The existing volumes that could serve an unbound claim, best first."""
        volumes = self._objects.derived("PersistentVolume", _unbound_volumes)
        usable = [v for v in volumes if v.metadata.name not in self._taken and _can_hold(v, claim)]
        reserved = [v for v in usable if is_reserved_for(v, claim)]
        if reserved or not usable:
            return reserved[:1]
        named = self._objects.derived(CLAIM, _named_volumes)
        class_name = self.class_name(claim)
        selector = compile_selector(claim.spec.selector) if claim.spec.selector else None
        return [
            volume
            for volume in usable
            if volume.spec.claim_ref is None
            and volume.metadata.name not in named
            and volume.class_name == class_name
            and (selector is None or selector.matches(volume.metadata.labels))
        ]

    def driver(self, ref: str) -> str:
        """The CSI driver that attaches a claim's volume, or will; empty if there is none."""
        volume = self.volume(ref)
        if volume is not None and volume is not UNKNOWN_VOLUME:
            spec = volume.spec
            in_tree = (spec.aws_elastic_block_store, spec.gce_persistent_disk, spec.azure_disk)
            migrated = (driver for disk, driver in zip(in_tree, _MIGRATED.values(), strict=True) if disk)
            return spec.csi.driver if spec.csi else next(migrated, "")
        claim = self.claim(ref)
        storage_class = self.storage_class(claim) if claim else None
        return driver_of(storage_class) if storage_class else ""

    def users(self, ref: str) -> Mapping[int, int]:
        """The pods that mount a claim, by node row."""
        return self._users[ref]

    def attached(self, driver: str) -> Mapping[int, int]:
        """A driver's distinct volumes, by node row."""
        return self._attached[driver]

    def mount(self, cls: PodClass, row: int, amount: int) -> None:
        for ref in claim_refs(cls):
            if not self._users[ref]:
                self._counted_under[ref] = self.driver(ref)
            first_or_last = self._users.add(ref, row, amount) == max(amount, 0)
            if first_or_last:
                self._attached.add(self._counted_under[ref], row, amount)


def driver_of(storage_class: StorageClass) -> str:
    return _MIGRATED.get(storage_class.provisioner, storage_class.provisioner)


def is_reserved_for(volume: PersistentVolume, claim: Claim) -> bool:
    reserved = volume.spec.claim_ref
    namespace = claim.metadata.namespace or "default"
    return reserved is not None and (reserved.namespace, reserved.name) == (namespace, claim.metadata.name)


def _can_hold(volume: PersistentVolume, claim: Claim) -> bool:
    return (
        volume.size >= claim.size
        and volume.spec.volume_mode == claim.spec.volume_mode
        and set(claim.spec.access_modes) <= set(volume.spec.access_modes)
    )


def _unbound_volumes(documents: Iterable[Document]) -> list[PersistentVolume]:
    volumes = (document.view(PersistentVolume) for document in documents)
    unbound = (v for v in volumes if v.status.phase not in ("Released", "Failed") and not v.metadata.deletion_timestamp)
    return sorted(unbound, key=lambda volume: (volume.size, volume.metadata.name))


def _named_volumes(documents: Iterable[Document]) -> set[str]:
    return {document.view(Claim).spec.volume_name for document in documents}


def _default_class(documents: Iterable[Document]) -> str:
    """Of several defaults, the newest wins."""
    defaults = [c.metadata for c in (document.view(StorageClass) for document in documents) if c.is_default]
    defaults.sort(key=lambda m: (-m.creation_timestamp.timestamp() if m.creation_timestamp else 0, m.name))
    return defaults[0].name if defaults else ""
