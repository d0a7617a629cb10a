"""Pods, and the classes that hold what pods of one template have in common."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import msgspec

from bayplan.cluster.nodes import LARGEST_AMOUNT
from bayplan.kube import resources
from bayplan.kube.affinity import PodAffinityTerm
from bayplan.kube.document import Document
from bayplan.kube.meta import Json, Labels
from bayplan.kube.pod import MIRROR, PodSpec
from bayplan.kube.selectors import LabelSelector, Requirement, Selector, compile_selector

ANY_ADDRESS = "0.0.0.0"
# Columns of usage beside the real resources: requests as scoring counts them.
SCORED = {"cpu": "scored cpu", "memory": "scored memory"}


class HostPort(NamedTuple):
    port: int
    protocol: str
    address: str

    def __str__(self) -> str:
        return str(self.port) if self.protocol == "TCP" else f"{self.port}/{self.protocol}"


class Term(NamedTuple):
    """An inter-pod affinity term with its namespaces and label keys filled in. Weight 0 means required."""

    kind: Literal["affinity", "anti-affinity"]
    weight: int
    topology_key: str
    selector: Selector
    namespaces: frozenset[str]
    namespace_selector: Selector | None

    def covers(self, namespace: str, namespace_labels: Mapping[str, str]) -> bool:
        selector = self.namespace_selector
        return namespace in self.namespaces or (selector is not None and selector.matches(namespace_labels))


@dataclass(eq=False)
class PodClass:
    """All that scheduling needs to know of a pod. Never changed; compared by identity."""

    namespace: str
    labels: Labels
    spec: PodSpec
    owner: str  # the workload's reference
    revision: str = ""
    annotations: Labels = field(default_factory=dict)
    # The selector of the controlling ReplicaSet or StatefulSet, which default spreading counts by.
    siblings: Selector | None = None
    # What was guessed from live pods and is not in the template, in words.
    estimate: str = ""
    daemon: bool = False  # its owner runs one on each node, so it belongs to its node
    manifest: Json | None = None  # the whole pod, if a mutator has changed more of it than `spec` holds
    from_server: bool = False  # a dry run gave it, so it has been through every webhook

    @cached_property
    def priority(self) -> int:
        return self.spec.priority or 0

    @cached_property
    def requests(self) -> resources.Amounts:
        return resources.pod_requests(self.spec)

    @cached_property
    def scored_requests(self) -> resources.Amounts:
        return self.requests if resources.is_scored_as_requested(self.spec) else resources.scored_requests(self.spec)

    @cached_property
    def usage(self) -> resources.Amounts:
        """What one such pod adds to each of its node's columns."""
        scored = resources.scored_usage(self.spec) if self.spec.resources.requests else self.scored_requests
        usage = self.requests | {"pods": 1} | {SCORED[name]: scored[name] for name in SCORED if name in scored}
        return {name: min(amount, LARGEST_AMOUNT) for name, amount in usage.items()}

    @cached_property
    def host_ports(self) -> tuple[HostPort, ...]:
        return tuple(
            dict.fromkeys(
                HostPort(port.host_port, port.protocol or "TCP", port.host_ip or ANY_ADDRESS)
                for container in self.spec.sidecars + self.spec.containers
                for port in container.ports
                if port.host_port > 0
            )
        )

    @cached_property
    def claims(self) -> tuple[str, ...]:
        sources = (volume.persistent_volume_claim for volume in self.spec.volumes)
        return tuple(dict.fromkeys(source.claim_name for source in sources if source))

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return tuple(self._terms())

    def narrowed(self, selector: LabelSelector | None, same: tuple[str, ...], other: tuple[str, ...] = ()) -> Selector:
        """A selector with `matchLabelKeys` and `mismatchLabelKeys` turned into requirements."""
        compiled = compile_selector(selector)
        if selector is None or not (same or other):
            return compiled
        added = [Requirement(key, "In", (self.labels[key],)) for key in same if key in self.labels]
        added += [Requirement(key, "NotIn", (self.labels[key],)) for key in other if key in self.labels]
        return compiled.also(Selector(tuple(added)))

    def _terms(self) -> Iterator[Term]:
        affinity = self.spec.affinity
        for term in affinity.pod_affinity.required:
            yield self._term("affinity", 0, term)
        for term in affinity.pod_anti_affinity.required:
            yield self._term("anti-affinity", 0, term)
        for preferred in affinity.pod_affinity.preferred:
            yield self._term("affinity", preferred.weight, preferred.pod_affinity_term)
        for preferred in affinity.pod_anti_affinity.preferred:
            yield self._term("anti-affinity", preferred.weight, preferred.pod_affinity_term)

    def _term(self, kind: Literal["affinity", "anti-affinity"], weight: int, term: PodAffinityTerm) -> Term:
        selector = self.narrowed(term.label_selector, term.match_label_keys, term.mismatch_label_keys)
        if term.namespace_selector is None:
            return Term(kind, weight, term.topology_key, selector, frozenset(term.namespaces or [self.namespace]), None)
        by_labels = compile_selector(term.namespace_selector)
        return Term(kind, weight, term.topology_key, selector, frozenset(term.namespaces), by_labels)


class Pod(msgspec.Struct, frozen=True, gc=False):
    """One pod at one moment. Times are seconds on the cluster's clock."""

    id: int
    name: str
    cls: PodClass
    created: float
    node: str = ""  # set once bound
    # The row of the node whose resources it holds, or -1: unbound, or bound to a node that the input lacks.
    # A pod that waits for the victims of its preemption holds a row before it has a node.
    row: int = -1
    target: str = ""  # the only node that it may use, for a DaemonSet's pod
    started: float = 0.0
    ready_since: float | None = None
    terminating: bool = False
    cannot_start: str = ""  # a platform's code for why this bound pod never starts
    missed_preference: str = ""  # why the scheduler passed over a node that the pod prefers
    deletion_cost: int = 0
    restarts: int = 0
    seen: Document | None = None  # the pod in the input, if it was there
    annotated: Labels | None = None  # all its annotations, once the simulation has changed them

    @property
    def ref(self) -> str:
        return f"pod/{self.cls.namespace}/{self.name}"

    @property
    def annotations(self) -> Labels:
        if self.annotated is not None:
            return self.annotated
        return self.seen.obj.metadata.annotations if self.seen else self.cls.annotations

    @property
    def static(self) -> bool:
        """Whether its kubelet runs it from a file, so that nothing can evict it."""
        return MIRROR in self.annotations

    @property
    def ready(self) -> bool:
        return self.ready_since is not None and not self.terminating

    @property
    def pending(self) -> bool:
        return not self.node and not self.terminating

    @property
    def running(self) -> bool:
        return bool(self.node) and not self.terminating and not self.cannot_start

    def available(self, now: float, min_ready_seconds: int) -> bool:
        return self.ready_since is not None and not self.terminating and self.ready_since + min_ready_seconds <= now


def count_ready(pods: Iterable[Pod]) -> int:
    """`Pod.ready`, without a call for each pod."""
    return len([pod for pod in pods if pod.ready_since is not None and not pod.terminating])


def count_available(pods: Iterable[Pod], now: float, min_ready_seconds: int) -> int:
    """`Pod.available`, likewise."""
    since = [pod.ready_since for pod in pods if pod.ready_since is not None and not pod.terminating]
    return len([moment for moment in since if moment + min_ready_seconds <= now])
