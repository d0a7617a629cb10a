"""The small protocols through which platforms take part. A platform implements only those that it needs.

Platforms are stateless. What one must remember goes in `cluster.platform_state` as an immutable value, so that it
forks with the cluster, or in `run.memos` if it can be rebuilt.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast, runtime_checkable

from bayplan.cluster.pods import Pod, PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused
from bayplan.kube.document import Document
from bayplan.kube.node import Node

if TYPE_CHECKING:
    from bayplan.simulation.run import Run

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
class ChangeJudge(Protocol):
    def judge(self, run: Run, documents: list[Document]) -> list[Document]:
        """See a change's objects before they are applied, and return what to apply in their place.

        It may refuse some with `run.log.refuse`, and put off work until they are applied with `run.later`.
        """


@runtime_checkable
class NodeReplacer(Protocol):
    def replace_nodes(self, run: Run, names: list[str]) -> list[str]:
        """Replace those of these nodes that it manages, in its own way, and return the rest."""


@runtime_checkable
class GroupResizer(Protocol):
    def resize_group(self, run: Run, name: str, size: int) -> bool:
        """Resize the group in its own way, if it manages one of this name. Returns whether it does."""


@runtime_checkable
class PodMutator(Protocol):
    def mutate(self, cluster: Cluster, cls: PodClass) -> PodClass | Refused:
        """Change or refuse a template's pods at admission."""


@runtime_checkable
class PodPlacer(Protocol):
    def place(self, run: Run, pods: list[Pod]) -> None:
        """Be offered the new pending pods that belong to no scheduler that bayplan knows."""

    def explain(self, cluster: Cluster, pod: Pod) -> str | None:
        """Why such a pod is still pending; None if it is not this platform's."""


@runtime_checkable
class PodListener(Protocol):
    def pods_changed(self, run: Run, bound: list[Pod], gone: list[Pod]) -> None:
        """Hear of bindings before those pods start, so as to set `cannot_start` or a deletion cost; and of exits."""


@runtime_checkable
class ClusterWatcher(Protocol):
    def cluster_changed(self, run: Run) -> None:
        """Hear that nodes or objects have changed, before any pod is placed on them. It may update nodes."""


@runtime_checkable
class Reconciler(Protocol):
    def reconcile(self, run: Run) -> bool:
        """Act when all else has settled, as an autoscaler does. Returns whether it changed anything."""


@runtime_checkable
class NodeSupplier(Protocol):
    def would_add_node(self, cluster: Cluster, hooks: Hooks, cls: PodClass) -> bool:
        """Whether one more such pod, if it fitted nowhere, would get a new node."""


@runtime_checkable
class KindReader(Protocol):
    def understands(self, document: Document) -> bool:
        """Whether it models this object, which is then not reported as a gap."""


@dataclass(frozen=True)
class Hooks:
    platforms: Sequence[Platform] = ()
    # The name of a node's pool, by which `--resize` finds nodes that no NodeGroup describes.
    pool_of: Callable[[Node], str] = lambda node: ""
    _pinned: Hooks | None = None
    _found: dict[object, list[Any]] = field(default_factory=dict, compare=False)

    def all(self, protocol: Callable[..., P]) -> list[P]:
        """The platforms that implement a protocol."""
        if protocol not in self._found:  # checking a protocol is slow
            self._found[protocol] = [each for each in self.platforms if isinstance(each, cast(type, protocol))]
        return self._found[protocol]

    def present(self, cluster: Cluster) -> Hooks:
        return self._pinned or Hooks(
            [platform for platform in self.platforms if platform.is_present(cluster)], self.pool_of
        )

    def pinned(self, cluster: Cluster) -> Hooks:
        """For many runs on forks of one cluster that change no object: ask who is present only once."""
        return Hooks(self.platforms, self.pool_of, self.present(cluster))
