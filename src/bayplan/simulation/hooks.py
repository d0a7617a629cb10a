"""The small protocols through which platforms take part. A platform implements only those that it needs.

Those that act on a `Run` are at the end of `run.py`, and those that carry out a step are in `step_hooks.py`.

Platforms are stateless. What one must remember goes in `cluster.platform_state` as an immutable value, so that it
forks with the cluster, or in `run.memos` if it can be rebuilt.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar, cast, runtime_checkable

from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused
from bayplan.controllers.validating.request import Request
from bayplan.kube.document import Document
from bayplan.kube.node import Node

P = TypeVar("P")


class Platform(Protocol):
    def is_present(self, cluster: Cluster) -> bool:
        """Whether the hooks that run for each pod, and `reconcile`, apply. Asked again after objects change."""


@runtime_checkable
class Expander(Protocol):
    def expand(self, documents: list[Document], note: Callable[[str, str], None]) -> list[Document]:
        """Add to or rewrite the cluster's input before it is loaded: a cluster spec becomes NodeGroups, say."""


@runtime_checkable
class NodeFinisher(Protocol):
    def finish_node(self, cluster: Cluster, group: Document, node: Node) -> Node:
        """Complete a node that is being made from a NodeGroup, such as with its instance type's size."""


@runtime_checkable
class AttachLimiter(Protocol):
    driver: str

    def attach_limit(self, node: Node) -> int | None:
        """How many of the driver's volumes a node takes, if it has no CSINode."""


@runtime_checkable
class PodMutator(Protocol):
    def mutate(self, cluster: Cluster, cls: PodClass) -> PodClass | Refused:
        """Change or refuse a template's pods at admission."""


@runtime_checkable
class Validator(Protocol):
    def validate(self, cluster: Cluster, request: Request) -> Refused | None:
        """Refuse a pod, once every mutator has had it, or an object that a step applies. Asked even if not present."""


@runtime_checkable
class NodeSupplier(Protocol):
    def would_add_node(self, fork: Cluster, hooks: Hooks, cls: PodClass) -> bool:
        """Whether one more such pod, if it fitted nowhere, would get a new node. One fork serves many questions."""


@dataclass(frozen=True)
class Hooks:
    platforms: Sequence[Platform] = ()
    _pinned: Hooks | None = None
    _found: dict[object, list[Platform]] = field(default_factory=dict, compare=False)

    def all(self, protocol: Callable[..., P]) -> list[P]:
        """The platforms that implement a protocol."""
        if protocol not in self._found:  # checking a protocol is slow
            self._found[protocol] = [each for each in self.platforms if isinstance(each, cast(type, protocol))]
        return cast("list[P]", self._found[protocol])

    def present(self, cluster: Cluster) -> Hooks:
        return self._pinned or Hooks([platform for platform in self.platforms if platform.is_present(cluster)])

    def pinned(self, cluster: Cluster) -> Hooks:
        """For many runs on forks of one cluster that change no object: ask who is present only once."""
        return self.pinned_to(self.present(cluster))

    def pinned_to(self, present: Hooks) -> Hooks:
        return Hooks(self.platforms, present, self._found)
