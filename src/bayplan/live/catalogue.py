"""The kinds that a plan reads from a cluster. deploy/reader.yaml grants these and no others."""

from typing import NamedTuple

from bayplan.kube.kinds import KINDS, qualified_kind
from bayplan.live.client import Resource


class Wanted(NamedTuple):
    group: str
    name: str
    plural: str
    namespaced: bool = True
    version: str = ""  # for a kind that every cluster has; the others are read only if discovery shows them

    @property
    def kind(self) -> str:
        return qualified_kind(f"{self.group}/", self.name)

    @property
    def resource(self) -> str:
        """As kubectl names it."""
        return f"{self.plural}.{self.group}" if "." in self.kind else self.plural

    def at(self, version: str) -> Resource:
        return Resource(f"{self.group}/{version}".removeprefix("/"), self.plural)


def _own(name: str) -> Wanted:
    group, _, version = KINDS[name].api_version.rpartition("/")
    return Wanted(group, name, KINDS[name].plural, KINDS[name].namespaced, version)


def _custom(group: str, *names: str, namespaced: bool = True) -> list[Wanted]:
    def plural(name: str) -> str:
        return name.removesuffix("y") + "ies" if name.endswith("y") else name + ("es" if name.endswith("s") else "s")

    return [Wanted(group, name, plural(name.lower()), namespaced) for name in names]


_NOT_SERVED = ("KubeSchedulerConfiguration", "NodeGroup")
_ADMISSION = "admissionregistration.k8s.io"
_ANYWHERE_PROVIDERS = ("Tinkerbell", "VSphere", "CloudStack", "Nutanix", "Snow")
_CLUSTER_API_PROVIDERS = ["Tinkerbell", "VSphere", "CloudStack", "Nutanix", "AWSSnow", "Docker", "Metal3"]
_CLUSTER_API_PROVIDERS += ["AWS", "Azure", "GCP", "OpenStack"]

NODES = _own("Node")
CONFIG_MAPS = Wanted("", "ConfigMap", "configmaps", version="v1")  # never listed; a few are asked for by name
SERVICE_ACCOUNTS = Wanted("", "ServiceAccount", "serviceaccounts", version="v1")  # only for the next kind's sake
SECURITY_GROUP_POLICIES = Wanted("vpcresources.k8s.aws", "SecurityGroupPolicy", "securitygrouppolicies")

# Pods come after their owners: a rollout that starts in between then shows as one more revision, not as missing pods.
LISTED = (
    NODES,
    *(_own(name) for name in KINDS if name not in (*_NOT_SERVED, "Node", "Pod")),
    _own("Pod"),
    Wanted("", "ReplicationController", "replicationcontrollers", version="v1"),
    Wanted("batch", "CronJob", "cronjobs", version="v1"),
    Wanted(_ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", False, "v1"),
    *_custom(_ADMISSION, "MutatingAdmissionPolicy", namespaced=False),
    *_custom("crd.k8s.amazonaws.com", "ENIConfig", namespaced=False),
    SECURITY_GROUP_POLICIES,
    *_custom("karpenter.sh", "NodePool", namespaced=False),
    *_custom("karpenter.k8s.aws", "EC2NodeClass", namespaced=False),
    *_custom("kyverno.io", "ClusterPolicy", namespaced=False),
    *_custom("kyverno.io", "Policy", "PolicyException"),
    *_custom("policies.kyverno.io", "MutatingPolicy", namespaced=False),
    *_custom("policies.kyverno.io", "NamespacedMutatingPolicy"),
    *_custom("cluster.x-k8s.io", "Cluster", "Machine", "MachineDeployment", "MachinePool", "MachineDrainRule"),
    *_custom("controlplane.cluster.x-k8s.io", "KubeadmControlPlane"),
    *_custom("bootstrap.cluster.x-k8s.io", "KubeadmConfigTemplate"),
    *_custom(
        "infrastructure.cluster.x-k8s.io",
        *(provider + kind for provider in _CLUSTER_API_PROVIDERS for kind in ("Machine", "MachineTemplate")),
    ),
    *_custom(
        "anywhere.eks.amazonaws.com",
        *("Cluster", "TinkerbellTemplateConfig", "OIDCConfig", "AWSIamConfig", "DockerDatacenterConfig"),
        *(provider + kind for provider in _ANYWHERE_PROVIDERS for kind in ("MachineConfig", "DatacenterConfig")),
    ),
    Wanted("tinkerbell.org", "Hardware", "hardware"),
)
NAMESPACED = frozenset(each.kind for each in (*LISTED, CONFIG_MAPS, SERVICE_ACCOUNTS) if each.namespaced)
