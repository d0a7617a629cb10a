"""Machine rollouts, as EKS Anywhere and Cluster API run them.

`anywhere` and `cluster_api` read objects into the groups of `model`. `discovery` finds the machines that exist,
`needs` compares the two, and `rollout` acts the difference out.
"""

import re

from bayplan.cluster.state import Cluster
from bayplan.kube.coverage import SIMULATED, Coverage, unknown
from bayplan.kube.document import Document
from bayplan.kube.meta import Json
from bayplan.platforms.declaration import ApiKind, Declaration, Hider, Kept, custom_kinds
from bayplan.platforms.machines.hardware_csv import HardwareCsv
from bayplan.platforms.machines.hooks import Machines
from bayplan.platforms.machines.objects import GROUP_KINDS, is_relevant

_ANYWHERE_PROVIDERS = ("Tinkerbell", "VSphere", "CloudStack", "Nutanix", "Snow")
_CLUSTER_API_PROVIDERS = ["Tinkerbell", "VSphere", "CloudStack", "Nutanix", "AWSSnow", "Docker", "Metal3"]
_CLUSTER_API_PROVIDERS += ["AWS", "Azure", "GCP", "OpenStack"]
_KUBELET_FLAGS = ("node-labels", "max-pods", "register-with-taints")


def _redact_hardware(hider: Hider, written: Json) -> Json:
    """The rest is addresses, BMC details and user data."""
    spec = written.get("spec") or {}
    return {"spec": hider.all(spec) | {key: spec[key] for key in ("resources", "labels") if key in spec}}


def _redact_text(hider: Hider, key: str, text: str, parent: Json) -> str:
    if key == "value" and parent.get("name") in _KUBELET_FLAGS:
        return text
    if key == "message" and parent.get("status") == "False":  # why it is not ready
        return text
    if key == "osImageURL":  # it must name the Kubernetes version
        return " ".join([hider.text(text), *re.findall(r"(?<!\d)1[-._]?[1-9]\d(?!\d)", text.partition("?")[0])])
    if key == "content" and "kubeletconfiguration" in str(parent.get("path")):
        return "\n".join([hider.text(text), *(f"maxPods: {n}" for n in re.findall(r'(?m)^\W*maxPods"?: *(\d+)', text))])
    return hider.text(text)


def _coverage(cluster: Cluster, document: Document) -> Coverage:
    if not is_relevant(document.kind):
        return {}
    if document.kind.endswith(".cluster.x-k8s.io"):
        from bayplan.platforms.machines.cluster_api.coverage import coverage

        return coverage(document.kind, deleted=cluster.objects.get(document.kind, document.ref) is None)
    # Of EKS Anywhere's kinds, `upgrade.unknowns` reports each changed field that it does not know.
    kind = document.kind.partition(".")[0]
    if document.kind in GROUP_KINDS or kind.endswith("Config") or kind.startswith("Hardware"):
        return {"": SIMULATED, "metadata": SIMULATED}
    return {"": unknown("it may add or replace machines")}


DECLARATION = Declaration(
    "Cluster API, EKS Anywhere and Tinkerbell",
    hooks=[Machines()],
    coverage=_coverage,
    readers=[HardwareCsv()],
    kinds=[
        *custom_kinds("cluster.x-k8s.io", "Cluster", "Machine", "MachineDeployment", "MachinePool", "MachineDrainRule"),
        ApiKind("cluster.x-k8s.io", "ClusterClass", "clusterclasses"),
        *custom_kinds("controlplane.cluster.x-k8s.io", "KubeadmControlPlane", "KubeadmControlPlaneTemplate"),
        *custom_kinds("bootstrap.cluster.x-k8s.io", "KubeadmConfigTemplate"),
        *custom_kinds(
            "infrastructure.cluster.x-k8s.io",
            *(provider + kind for provider in _CLUSTER_API_PROVIDERS for kind in ("Machine", "MachineTemplate")),
        ),
        *custom_kinds(
            "anywhere.eks.amazonaws.com",
            *("Cluster", "TinkerbellTemplateConfig", "OIDCConfig", "AWSIamConfig", "DockerDatacenterConfig"),
            *(provider + kind for provider in _ANYWHERE_PROVIDERS for kind in ("MachineConfig", "DatacenterConfig")),
        ),
        ApiKind("tinkerbell.org", "Hardware", "hardware", redact=_redact_hardware),
    ],
    kept=Kept(
        trees={"hardwareSelector", "hardwareAffinity", "matchResources", "kubeReserved", "systemReserved"}
        | {"strategy", "rolloutStrategy", "upgradeRolloutStrategy", "rollout"},
        strings={
            "kubernetesVersion",
            "eksaVersion",
            "clusterName",
            "failureDomain",
            "osFamily",
            "cni",
            "format",
            "class",
            "classNamespace",
            "failureDomains",
            "instanceType",
        }
        | {"path", "rolloutAfter", "nodeDrainTimeout", "imagePullPolicy", "subnet", "zone", "zoneID", *_KUBELET_FLAGS},
        otherwise=_redact_text,
    ),
    annotations=[
        "anywhere.eks.amazonaws.com/paused",
        "cluster.x-k8s.io/cluster-api-autoscaler-node-group-*",
        "cluster.x-k8s.io/cluster-name",
        "cluster.x-k8s.io/owner-name",
        "cluster.x-k8s.io/paused",
        "machine.cluster.x-k8s.io/exclude-node-draining",
        "machineset.cluster.x-k8s.io/skip-preflight-checks",
        "topology.cluster.x-k8s.io/*upgrade*",
    ],
)
