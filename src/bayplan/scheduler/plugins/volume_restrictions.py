"""VolumeRestrictions: claims must exist, and a ReadWriteOncePod claim serves one pod."""

from collections.abc import Iterator

import numpy as np

from bayplan.cluster.nodes import Ints
from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.storage import claim_ref, claim_refs
from bayplan.kube.scheduler_config import PluginArgs
from bayplan.scheduler.framework import Check, Limit, Refusal, name_pods


class ReadWriteOncePod(Limit):
    reason = (
        "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode"
        " already in-use by another pod"
    )
    field = ("volumes",)
    volatile = topological = True

    def __init__(self, cluster: Cluster, refs: list[str]) -> None:
        self._cluster = cluster
        self._taken = self.key = tuple(ref for ref in refs if cluster.storage.users(ref))
        self.ok = np.full(len(cluster.nodes), not self._taken)

    def slack(self) -> Ints:
        # Like upstream, this takes each claim to have one user, so evicting any user frees it.
        return np.full(len(self.ok), -len(self._taken))

    def load(self, other: PodClass) -> int:
        return sum(ref in self._taken for ref in claim_refs(other))

    def explain(self, row: int) -> str:
        ref, cluster = self._taken[0], self._cluster
        nearby = (pod for row in cluster.storage.users(ref) for pod in cluster.pods.on(row))
        users = (pod for pod in nearby if ref in claim_refs(pod.cls))
        return f"ReadWriteOncePod claim {ref.rpartition('/')[2]} is in use by {name_pods(users)}"


def checks(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Iterator[Check]:
    exclusive = []
    for name in cls.claims:
        ref = claim_ref(cls.namespace, name)
        claim = cluster.storage.claim(ref)
        if claim is not None and "ReadWriteOncePod" in claim.spec.access_modes:
            exclusive.append(ref)
        elif claim is None and cluster.storage.volume(ref) is None:
            explanation = f"claim {name} does not exist in namespace {cls.namespace}"
            yield Refusal(cluster, f'persistentvolumeclaim "{name}" not found', explanation, ("volumes",))
    if exclusive:
        yield ReadWriteOncePod(cluster, exclusive)
