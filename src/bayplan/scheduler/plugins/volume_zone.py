"""VolumeZone: older volumes state their zone in labels and not in node affinity."""

from collections.abc import Iterator

from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.storage import claim_ref
from bayplan.kube.node import LEGACY_REGION, LEGACY_ZONE, REGION, ZONE
from bayplan.kube.scheduler_config import PluginArgs
from bayplan.kube.selectors import Requirement, Selector
from bayplan.scheduler.framework import Check, Fixed

# Each label, and the one that a node may carry in its place.
_LABELS = {LEGACY_ZONE: ZONE, LEGACY_REGION: REGION, ZONE: ZONE, REGION: REGION}


def checks(cluster: Cluster, cls: PodClass, args: PluginArgs) -> Iterator[Check]:
    for name in cls.claims:
        volume = cluster.storage.volume(claim_ref(cls.namespace, name))
        if volume is None:
            continue
        for key, value in volume.metadata.labels.items():
            if key in _LABELS:
                yield _check(cluster, name, Requirement(key, "In", tuple(value.split("__"))))


def _check(cluster: Cluster, claim: str, wanted: Requirement) -> Check:
    nodes = cluster.nodes
    unzoned = nodes.matching(Selector(tuple(Requirement(key, "DoesNotExist") for key in _LABELS)))
    by_successor = Selector(
        (Requirement(wanted.key, "DoesNotExist"), Requirement(_LABELS[wanted.key], "In", wanted.values))
    )
    ok = unzoned | nodes.matching(Selector((wanted,))) | nodes.matching(by_successor)
    explanation = f"the volume of claim {claim} needs {wanted}"
    return Fixed("node(s) had no available volume zone", ok, lambda _: explanation, ("volumes",))
