"""ImageLocality: favour nodes that already hold the pod's images, the more so the larger and commoner they are."""

from functools import cached_property

import numpy as np

from bayplan.cluster.nodes import Ints, NodeTable
from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.kube.scheduler_config import PluginArgs
from bayplan.scheduler.framework import MAX_SCORE, Scorer
from bayplan.scheduler.kernel.rules import Kind, Score

_NEGLIGIBLE = 23 * 2**20
_PLENTY_PER_CONTAINER = 1000 * 2**20


class ImageLocality(Scorer):
    def __init__(self, nodes: NodeTable, images: list[str]) -> None:
        self._nodes = nodes
        self._held = [nodes.images[image] for image in images if image in nodes.images]
        self._plenty = _PLENTY_PER_CONTAINER * max(len(images), 1)
        self.uniform = not self._held

    def scores(self, rows: Ints) -> Ints:
        return self._by_row[rows]

    def for_kernel(self) -> Score:
        return Score(Kind.FIXED, self._by_row)

    @cached_property
    def _by_row(self) -> Ints:
        nodes = self._nodes
        held = np.zeros(len(nodes), np.int64)
        for size, rows in self._held:
            held[rows] += int(size * (np.count_nonzero(nodes.present[rows]) / (len(nodes.rows) or 1)))
        counted: Ints = np.minimum(np.maximum(held, _NEGLIGIBLE), self._plenty)
        return (counted - _NEGLIGIBLE) * MAX_SCORE // (self._plenty - _NEGLIGIBLE)


def scorer(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Scorer:
    return ImageLocality(cluster.nodes, [_tagged(c.image) for c in cls.spec.init_containers + cls.spec.containers])


def _tagged(image: str) -> str:
    return image if image.rfind(":") > image.rfind("/") else f"{image}:latest"
