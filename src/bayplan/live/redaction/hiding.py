"""Turning values into digests, and which annotations are spared."""

import re
from collections.abc import Iterable
from fnmatch import translate
from functools import lru_cache
from typing import Any

from bayplan.kube.digests import digest
from bayplan.kube.meta import Json

# The annotations that the engine or a platform reads.
_READ = (
    "bayplan*",
    "*/inject",
    "CapacityProvisioned",
    "anywhere.eks.amazonaws.com/paused",
    "capacity.cluster-autoscaler.kubernetes.io/*",
    "cluster-autoscaler.kubernetes.io/*",
    "cluster.x-k8s.io/cluster-api-autoscaler-node-group-*",
    "cluster.x-k8s.io/cluster-name",
    "cluster.x-k8s.io/owner-name",
    "cluster.x-k8s.io/paused",
    "controller.kubernetes.io/pod-deletion-cost",
    "deployment.kubernetes.io/desired-replicas",
    "deployment.kubernetes.io/max-replicas",
    "eks.amazonaws.com/compute-type",
    "k8s.amazonaws.com/eniConfig",
    "karpenter.sh/do-not-disrupt",
    "kubectl.kubernetes.io/restartedAt",
    "machine.cluster.x-k8s.io/exclude-node-draining",
    "pod-policies.kyverno.io/autogen-controllers",
    "storageclass*.kubernetes.io/is-default-class",
    "volume.beta.kubernetes.io/storage-class",
    "volume.kubernetes.io/selected-node",
)
_NEVER = "kubectl.kubernetes.io/last-applied-configuration"  # whatever wildcard a policy uses


class Hider:
    def __init__(self, salt: str, annotation_keys: Iterable[str]) -> None:
        keys = re.compile("|".join(map(translate, (*_READ, *annotation_keys))))
        self.shows = lru_cache(maxsize=4096)(lambda key: key != _NEVER and keys.match(key) is not None)
        # An empty string stays, since it counts as absent.
        self.text = lru_cache(maxsize=65536)(lambda text: text and digest(salt, text))

    def all(self, value: Any) -> Any:
        """Every string in it. Keys, numbers and booleans stay."""
        if isinstance(value, dict):
            return {key: self.all(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.all(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def annotations(self, written: Json) -> Json:
        return {key: value if self.shows(bare(key)) else self.all(value) for key, value in written.items()}


def bare(key: str) -> str:
    """Without the anchor that a Kyverno patch may put around it, as in `+(env)`."""
    return key[key.find("(") + 1 : -1] if key.endswith(")") else key
