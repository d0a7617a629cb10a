"""The protocols through which a platform takes over part of a step."""

from typing import Protocol, runtime_checkable

from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.simulation.run import Run


@runtime_checkable
class ChangeJudge(Protocol):
    def judge(self, run: Run, documents: list[Document]) -> list[Document]:
        """See a change's objects before they are applied, and return what to apply in their place.

        It may refuse some with `run.log.refuse`, and put off work until they are applied with `run.later`.
        """


@runtime_checkable
class LoadFollower(Protocol):
    def go_to_peak(self, run: Run) -> None:
        """Scale what it manages as the highest load would. The step settles afterwards."""


@runtime_checkable
class ChangeFollower(Protocol):
    def follow_change(self, run: Run, before: Cluster) -> None:
        """Act once the step's objects have settled, as a controller does that replaces nodes because of them."""


@runtime_checkable
class NodeReplacer(Protocol):
    def replace_nodes(self, run: Run, names: list[str]) -> list[str]:
        """Replace those of these nodes that it manages, in its own way, and return the rest."""


@runtime_checkable
class GroupResizer(Protocol):
    def resize_group(self, run: Run, name: str, size: int) -> bool:
        """Resize the group in its own way, if it manages one of this name. Returns whether it does."""
