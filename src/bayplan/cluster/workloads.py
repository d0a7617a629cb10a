"""What the controllers remember of a workload."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from bayplan.cluster.translation import PodSet, Translation
from bayplan.kube.document import Document
from bayplan.kube.kinds import ObjectId, object_id
from bayplan.kube.meta import FieldPath, Labels
from bayplan.kube.pod import Container, PodTemplate, Resources
from bayplan.kube.taints import Toleration
from bayplan.kube.traits import Traits
from bayplan.kube.workloads import WorkloadSpec


@dataclass(frozen=True)
class Revision:
    """One version of a workload's template. For a Deployment, this is a ReplicaSet."""

    hash: str  # as in the pods' labels
    digest: str  # of the defaulted template; empty when only its pods are known
    template: PodTemplate
    replicas: int = 0
    # The Deployment's replicas, and those plus its surge, when this was last scaled.
    sized_for: tuple[int, int] | None = None
    # For the fields that `template` leaves out: the object that holds it, and a live pod that was made from it.
    origin: Document | None = None
    sample: Document | None = None


@dataclass(frozen=True)
class Extras:
    """What a workload's live pods carry beyond their template, presumably from an admission webhook."""

    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: dict[str, Resources] = field(default_factory=dict)  # by container
    labels: Labels = field(default_factory=dict)
    node_selector: Labels = field(default_factory=dict)
    tolerations: tuple[Toleration, ...] = ()


@dataclass(frozen=True)
class Refused:
    """Why admission turns a pod away."""

    reason: str
    by: Document | None = None  # the quota, policy or the like, if one is the cause
    field: FieldPath = ()  # in the pod's spec
    reported: bool = False  # the input says so of earlier pods, and the cause is not simulated
    help: str = ""
    transient: bool = False  # it may pass once some pod is ready
    cost: Mapping[str, int] | None = None  # of the claim or other object that a quota refuses


@dataclass(frozen=True)
class Workload:
    """The top owner of some pods. A pod with no owner is a workload of kind `Pod`."""

    ref: str
    traits: Traits
    namespace: str
    name: str
    spec: WorkloadSpec
    # None when the input lacks the object, and this was inferred from its pods or ReplicaSets.
    document: Document | None = None
    digest: str = ""
    revisions: tuple[Revision, ...] = ()  # oldest first
    settled_hash: str = ""  # the last fully rolled-out revision
    extras: Extras | None = None
    # Inferred workloads add nothing at first: the nodes that a DaemonSet is not on, or a StatefulSet's missing pods.
    absent_from: frozenset[str] = frozenset()
    succeeded: int = 0  # a Job's completions so far
    finished: bool = False
    translation: Translation | None = None  # of a custom resource; `document` is then in the built-in kind's terms
    partial_template: bool = False  # its operator adds fields that only its live pods show
    sets: tuple[PodSet, ...] = ()  # where an operator names the pods
    peak: int = 0  # the most pods that a staged rollout has asked for at once

    @property
    def kind(self) -> str:
        return self.traits.kind

    @property
    def id(self) -> ObjectId:
        return object_id(self.kind, self.namespace, self.name)

    @property
    def newest(self) -> Revision | None:
        """The revision that matches the template, once the controller has made it."""
        return next((revision for revision in reversed(self.revisions) if revision.digest == self.digest), None)

    @property
    def pod_spec_field(self) -> FieldPath:
        return (*self.traits.template_field, "spec")


class Workloads(dict[str, Workload]):
    """By reference. Put them in one at a time, with `[ref] =`."""

    _found: dict[Callable[[Workload], object], list[str]] | None = None

    def __setitem__(self, ref: str, workload: Workload) -> None:
        old = self.get(ref)
        if old is None or old.spec.template is not workload.spec.template or old.traits is not workload.traits:
            self._found = None  # not cleared, since copies share it
        super().__setitem__(ref, workload)

    def copy(self) -> "Workloads":
        copy = Workloads(self)
        copy._found = self._found
        return copy

    def where(self, test: Callable[[Workload], object]) -> list[Workload]:
        """Those that pass a test of their name, traits and template alone. The answer is kept until those change."""
        found = self._found or {}
        if test not in found:
            found = self._found = found | {test: [ref for ref, workload in self.items() if test(workload)]}
        return [self[ref] for ref in found[test] if ref in self]

    def per_node(self) -> list[Workload]:
        return self.where(_is_per_node)


def _is_per_node(workload: Workload) -> bool:
    return workload.traits.per_node
