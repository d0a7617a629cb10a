"""The objects that describe machines, apart from all others."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from bayplan.cluster.memory import Slot
from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.platforms.machines.hardware import HARDWARE, ROW, Hardware, inventory

if TYPE_CHECKING:
    from bayplan.platforms.machines.model import Fleet

ANYWHERE = ".anywhere.eks.amazonaws.com"
ANYWHERE_CLUSTER = f"Cluster{ANYWHERE}"
CAPI_CLUSTER = "Cluster.cluster.x-k8s.io"
CONTROL_PLANE_KIND = "KubeadmControlPlane.controlplane.cluster.x-k8s.io"
DEPLOYMENT_KIND = "MachineDeployment.cluster.x-k8s.io"
POOL_KIND = "MachinePool.cluster.x-k8s.io"
CLASS_KIND = "ClusterClass.cluster.x-k8s.io"
MACHINE_KIND = "Machine.cluster.x-k8s.io"
GROUP_KINDS = (ANYWHERE_CLUSTER, CAPI_CLUSTER, CONTROL_PLANE_KIND, DEPLOYMENT_KIND, POOL_KIND)
STATE: Slot["Fleet"] = Slot()


def is_relevant(kind: str) -> bool:
    return kind.endswith((ANYWHERE, ".cluster.x-k8s.io")) or kind in (HARDWARE, ROW)


def revision(cluster: Cluster) -> tuple[object, ...]:
    """Equal for as long as none of these objects changes, and cheap to ask."""
    return tuple(cluster.objects.derived(kind, _token) for kind in cluster.objects.kinds() if is_relevant(kind))


def _token(documents: Iterable[Document]) -> object:
    return object()


class MachineObjects:
    """Of an object given twice, the later wins."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self._by_kind: dict[str, dict[str, Document]] = {}
        for document in documents:
            if is_relevant(document.kind):
                self._by_kind.setdefault(document.kind, {})[document.ref] = document

    @classmethod
    def of(cls, cluster: Cluster, *, plus: Iterable[Document] = ()) -> "MachineObjects":
        kinds = filter(is_relevant, cluster.objects.kinds())
        return cls([*(document for kind in kinds for document in cluster.objects.all(kind)), *plus])

    def all(self, kind: str) -> list[Document]:
        return [document for _, document in sorted(self._by_kind.get(kind, {}).items())]

    def get(self, kind: str, ref: str) -> Document | None:
        return self._by_kind.get(kind, {}).get(ref)

    def named(self, kind: str, name: str, near: Document) -> Document | None:
        """What `near` refers to. The parts of one spec file often leave their namespace out."""
        prefix = kind.partition(".")[0].lower()
        return self.get(kind, f"{prefix}/{near.namespace}/{name}") or self.get(kind, f"{prefix}/default/{name}")

    @cached_property
    def hardware(self) -> dict[str, Hardware]:
        return inventory(self.all(HARDWARE), self.all(ROW))
