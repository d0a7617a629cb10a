"""The NodePools that EKS Auto Mode brings."""

from bayplan.kube.document import Document
from bayplan.kube.meta import Json, Model
from bayplan.kube.node import ZONE
from bayplan.platforms.aws.labels import ARCH, OS
from bayplan.platforms.derived import derive
from bayplan.platforms.eks.eksctl.config import ClusterConfig
from bayplan.platforms.fields import decode_at

_ARCHITECTURES = {"general-purpose": ["amd64"], "system": ["amd64", "arm64"]}


class _AutoMode(Model, frozen=True):
    enabled: bool = False
    node_pools: tuple[str, ...] = tuple(_ARCHITECTURES)


def built_in_pools(document: Document, config: ClusterConfig) -> list[Document]:
    region = config.metadata.region
    zones = list(config.availability_zones) or [f"{region}{letter}" for letter in "abc" if region]
    mode = decode_at(document, "autoModeConfig", _AutoMode)
    names = [name for name in _ARCHITECTURES if mode.enabled and name in mode.node_pools]
    return [derive(document, _pool(name, zones), ("autoModeConfig",)) for name in names]


def _pool(name: str, zones: list[str]) -> Json:
    permitted = {
        "eks.amazonaws.com/instance-category": ["c", "m", "r"],
        "karpenter.sh/capacity-type": ["on-demand"],
        ARCH: _ARCHITECTURES[name],
        OS: ["linux"],
        ZONE: zones,
    }
    requirements = [{"key": key, "operator": "In", "values": values} for key, values in permitted.items() if values]
    claim = {
        "nodeClassRef": {"group": "eks.amazonaws.com", "kind": "NodeClass", "name": "default"},
        "requirements": [
            *requirements,
            {"key": "eks.amazonaws.com/instance-generation", "operator": "Gt", "values": ["4"]},
        ],
        "taints": [{"key": "CriticalAddonsOnly", "effect": "NoSchedule"}] if name == "system" else [],
    }
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": name},
        "spec": {"template": {"spec": claim}},
    }
