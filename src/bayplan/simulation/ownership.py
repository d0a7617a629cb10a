"""Which workload each pod and ReplicaSet of a dump belongs to, even when the owners are missing."""

from dataclasses import dataclass, field

from bayplan.cluster.buckets import SelectorIndex
from bayplan.kube.document import Document
from bayplan.kube.kinds import Refs, make_ref, object_id, referenced
from bayplan.kube.pod import MIRROR, TEMPLATE_HASH
from bayplan.kube.selectors import compile_selector
from bayplan.kube.traits import Traits, traits_of
from bayplan.kube.workloads import WorkloadObject


@dataclass
class Family:
    """A top owner and what the input has of it."""

    ref: str
    traits: Traits
    namespace: str
    name: str
    document: Document | None = None
    replica_sets: dict[str, Document] = field(default_factory=dict)  # by revision hash
    pods: dict[str, list[Document]] = field(default_factory=dict)  # likewise


class Families:
    def __init__(self, workloads: list[Document], pods: list[Document], refs: Refs) -> None:
        self._refs = refs
        self.by_ref: dict[str, Family] = {}
        self._of_replica_set: dict[tuple[str, str], tuple[Family, str]] = {}
        for document in workloads:  # Deployments come before ReplicaSets
            if document.kind == "ReplicaSet":
                self._add_replica_set(document)
            else:
                self._family(document.kind, document.namespace, document.name).document = document
        orphans = [pod for pod in pods if not self._add_owned(pod)]
        if orphans:
            self._adopt(orphans)

    def _family(self, kind: str, namespace: str, name: str) -> Family:
        ref = self._refs.of(object_id(kind, namespace, name))
        if ref not in self.by_ref:
            self.by_ref[ref] = Family(ref, traits_of(kind), namespace, name)
        return self.by_ref[ref]

    def _add_replica_set(self, document: Document) -> None:
        owner, namespace = document.obj.metadata.controller, document.namespace
        labels = document.obj.metadata.labels | document.view(WorkloadObject).spec.template.metadata.labels
        revision = labels.get(TEMPLATE_HASH) or document.name.rpartition("-")[2]
        name = document.name.removesuffix(f"-{revision}")
        if (owner and referenced(owner, namespace).kind == "Deployment") or (
            not owner and make_ref("Deployment", namespace, name) in self.by_ref
        ):
            family = self._family("Deployment", namespace, owner.name if owner else name)
            family.replica_sets[revision] = document
        else:
            family, revision = self._family("ReplicaSet", namespace, document.name), ""
            family.document = document
        self._of_replica_set[namespace, document.name] = family, revision

    def _add_owned(self, pod: Document) -> bool:
        owner, namespace = pod.obj.metadata.controller, pod.namespace
        if owner is None or owner.kind == "Node":
            return False
        kind = referenced(owner, namespace).kind
        if kind == "ReplicaSet":
            family, revision = self._of_replica_set.get((namespace, owner.name)) or self._guess_from(pod, owner.name)
        else:
            family = self._family(kind, namespace, owner.name)
            revision = _revision(pod, family)
        family.pods.setdefault(revision, []).append(pod)
        return True

    def _guess_from(self, pod: Document, replica_set: str) -> tuple[Family, str]:
        """A Deployment names its ReplicaSets after itself and their hash."""
        name, _, suffix = replica_set.rpartition("-")
        hashed = pod.obj.metadata.labels.get(TEMPLATE_HASH) == suffix
        if hashed or make_ref("Deployment", pod.namespace, name) in self.by_ref:
            return self._family("Deployment", pod.namespace, name), suffix
        return self._family("ReplicaSet", pod.namespace, replica_set), ""

    def _adopt(self, orphans: list[Document]) -> None:
        """A pod with no owner joins a workload that selects it and is short of pods, or else stands alone."""
        index: SelectorIndex[str] = SelectorIndex()
        for ref, family in self.by_ref.items():
            if family.document and (selector := family.document.view(WorkloadObject).spec.selector):
                index.add(ref, compile_selector(selector))
        for pod in orphans:
            selecting = (self.by_ref[ref] for ref in sorted(index.matching(pod.obj.metadata.labels)))
            adopter = next((each for each in selecting if _would_adopt(each, pod)), None)
            family = adopter or self._family("Pod", pod.namespace, pod.name)
            revision = _revision(pod, family)
            if not revision and len(family.replica_sets) == 1:
                revision = next(iter(family.replica_sets))
            family.pods.setdefault(revision, []).append(pod)


def _revision(pod: Document, family: Family) -> str:
    return pod.obj.metadata.labels.get(family.traits.hash_label, "")


def _would_adopt(family: Family, pod: Document) -> bool:
    assert family.document is not None
    if family.namespace != pod.namespace or MIRROR in pod.obj.metadata.annotations:
        return False
    if family.traits.identity:
        return pod.name.rpartition("-")[0] == family.name
    if family.traits.per_node or _revision(pod, family):
        return True
    spec = family.document.view(WorkloadObject).spec
    return sum(map(len, family.pods.values())) < (spec.parallelism if family.traits.finishes else spec.replicas)
