"""VolumeRestrictions: claims must exist, and a ReadWriteOncePod claim serves one pod."""

from collections.abc import Iterator

import numpy as np

from bayplan.cluster.nodes import Ints
from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.storage import claim_ref, claim_refs
from bayplan.kube.scheduler_config import PluginArgs
from bayplan.scheduler.framework import Check, Limit, Refusal, name_pods


class SoleUser(Limit):
    reason = (
        "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode"
        " already in-use by another pod"
    )
    field = ("volumes",)
    volatile = topological = True

    def __init__(self, cluster: Cluster, ref: str) -> None:
        self._cluster, self._ref, self.key = cluster, ref, ref
        self._users = cluster.storage.users(ref)
        self.ok = np.full(len(cluster.nodes), not self._users)

    def slack(self) -> Ints:
        return np.full(len(self.ok), -sum(self._users.values()))

    def load(self, other: PodClass) -> int:
        return int(self._ref in claim_refs(other))

    def explain(self, row: int) -> str:
        users = (pod for row in self._users for pod in self._cluster.pods.on(row) if self.load(pod.cls))
        return f"ReadWriteOncePod claim {self._ref.rpartition('/')[2]} is in use by {name_pods(users)}"


def checks(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Iterator[Check]:
    for name in cls.claims:
        ref = claim_ref(cls.namespace, name)
        claim = cluster.storage.claim(ref)
        if claim is not None and "ReadWriteOncePod" in claim.spec.access_modes:
            yield SoleUser(cluster, ref)
        elif claim is None and cluster.storage.volume(ref) is None:
            explanation = f"claim {name} does not exist in namespace {cls.namespace}"
            yield Refusal(cluster, f'persistentvolumeclaim "{name}" not found', explanation, ("volumes",))
