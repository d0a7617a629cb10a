"""NodeVolumeLimits: a CSI driver attaches only so many volumes to one node."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from bayplan.cluster.memory import Slot
from bayplan.cluster.nodes import Ints, dense
from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.storage import claim_refs
from bayplan.kube.document import Document
from bayplan.kube.node import Node
from bayplan.kube.scheduler_config import PluginArgs
from bayplan.kube.storage import CsiNode
from bayplan.scheduler.framework import Check, SharedLimit

_UNLIMITED = 2**40
ATTACH_LIMITS: Slot[dict[str, Callable[[Node], int | None]]] = Slot()  # by driver, for nodes without a CSINode


class Attachments(SharedLimit):
    reason = "node(s) exceed max volume count"
    field = ("volumes",)
    volatile = True

    def __init__(self, cluster: Cluster, driver: str, refs: list[str], limits: dict[str, int]) -> None:
        self._storage, self._driver, self._refs = cluster.storage, driver, set(refs)
        size, rows = len(cluster.nodes), cluster.nodes.rows
        self._limit = np.full(size, _UNLIMITED)
        self._limit[[rows[name] for name in limits if name in rows]] = [n for name, n in limits.items() if name in rows]
        new = sum(dense(cluster.storage.users(ref), size) == 0 for ref in refs)
        self._slack: Ints = self._limit - dense(cluster.storage.attached(driver), size) - new
        self.ok = (self._slack >= 0) | (new == 0)

    def slack(self) -> Ints:
        return self._slack

    def holds_beside(self, row: int, staying: Iterable[PodClass]) -> bool:
        attached = {ref for cls in staying for ref in claim_refs(cls) if self._storage.driver(ref) == self._driver}
        return self._refs <= attached or len(attached | self._refs) <= self._limit.item(row)

    def explain(self, row: int) -> str:
        return f"{self._driver} attaches at most {self._limit[row]} volumes"


def checks(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Iterator[Check]:
    by_driver: dict[str, list[str]] = {}
    for ref in claim_refs(cls):
        by_driver.setdefault(cluster.storage.driver(ref), []).append(ref)
    for driver, refs in by_driver.items():
        if limits := _estimates(cluster, driver) | cluster.objects.derived("CSINode", _limits).get(driver, {}):
            yield Attachments(cluster, driver, refs, limits)


def _estimates(cluster: Cluster, driver: str) -> dict[str, int]:
    estimate = cluster.platform_state.get(ATTACH_LIMITS, {}).get(driver)
    if estimate is None:
        return {}

    def build() -> dict[str, int]:
        nodes = (node for node in cluster.nodes.all() if not cluster.objects.get("CSINode", f"csinode/{node.name}"))
        return {node.name: limit for node in nodes if (limit := estimate(node))}

    return cluster.nodes.cached(("attach limits", driver), build)


def _limits(csi_nodes: Iterable[Document]) -> dict[str, dict[str, int]]:
    """By driver and node name."""
    limits: dict[str, dict[str, int]] = {}
    for document in csi_nodes:
        for driver in document.view(CsiNode).spec.drivers:
            if driver.allocatable.count is not None:
                limits.setdefault(driver.name, {})[document.name] = driver.allocatable.count
    return limits
