"""ImageLocality: favour nodes that already hold the pod's images, the more so the larger and commoner they are."""

import numpy as np

from bayplan.cluster.nodes import Ints, NodeTable
from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.kube.scheduler_config import PluginArgs
from bayplan.scheduler.framework import MAX_SCORE, Rows, Scorer

_NEGLIGIBLE = 23 * 2**20
_PLENTY_PER_CONTAINER = 1000 * 2**20


class ImageLocality(Scorer):
    per_node = True

    def __init__(self, nodes: NodeTable, images: list[str]) -> None:
        holders = nodes.images
        held = [holders[image] for image in images if image in holders]
        self.uniform = not held
        self._bytes = np.zeros(len(nodes), np.int64)
        self._plenty = _PLENTY_PER_CONTAINER * max(len(images), 1)
        for size, rows in held:
            self._bytes[rows] += int(size * (np.count_nonzero(nodes.present[rows]) / (len(nodes.rows) or 1)))

    def scores_after(self, rows: Rows, pods: Ints | int) -> Ints:
        counted: Ints = np.minimum(np.maximum(self._bytes[rows], _NEGLIGIBLE), self._plenty)
        return (counted - _NEGLIGIBLE) * MAX_SCORE // (self._plenty - _NEGLIGIBLE)


def scorer(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Scorer:
    return ImageLocality(cluster.nodes, [_tagged(c.image) for c in cls.spec.init_containers + cls.spec.containers])


def _tagged(image: str) -> str:
    return image if image.rfind(":") > image.rfind("/") else f"{image}:latest"
