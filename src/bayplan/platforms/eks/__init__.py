"""Amazon EKS: pod addresses, eksctl, managed node groups and Fargate."""

from collections.abc import Iterator

from bayplan.cluster.state import Cluster
from bayplan.kube.coverage import SIMULATED, Coverage
from bayplan.kube.document import Document
from bayplan.kube.meta import Json
from bayplan.kube.traits import traits_of
from bayplan.kube.trees import mappings, under
from bayplan.platforms.aws.cni import AWS_NODE, ENI_CONFIG
from bayplan.platforms.declaration import ApiKind, ConfigMapKeys, Declaration, Documents, Kept, custom_kinds
from bayplan.platforms.eks import eksctl
from bayplan.platforms.eks.aws_files import AwsFiles
from bayplan.platforms.eks.eksctl import Eksctl
from bayplan.platforms.eks.fargate import Fargate
from bayplan.platforms.eks.launch import InstanceSizes
from bayplan.platforms.eks.pod_network import PodAddresses, ResourceWebhook
from bayplan.platforms.eks.scale_in import AutoScaling
from bayplan.platforms.eks.upgrades import ManagedUpgrades
from bayplan.platforms.eks.volume_slots import VolumeSlots
from bayplan.platforms.programs import SYSTEM, Program

_SECURITY_GROUPS = ApiKind("vpcresources.k8s.aws", "SecurityGroupPolicy", "securitygrouppolicies")
_CNI = "aws-node"
CNI_VARIABLES = frozenset(
    {"AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", "ENABLE_PREFIX_DELEGATION", "ENABLE_POD_ENI", "ENABLE_IPv6", "MAX_ENI"}
    | {"WARM_ENI_TARGET", "WARM_PREFIX_TARGET", "WARM_IP_TARGET", "MINIMUM_IP_TARGET", "ENABLE_SUBNET_DISCOVERY"}
    | {"ENI_CONFIG_LABEL_DEF", "ENI_CONFIG_ANNOTATION_DEF"}
)


def _cni_variables(documents: Documents) -> Iterator[Json]:
    """The items of aws-node's `env` and `envFrom`."""
    for document in documents:
        if traits_of(document.kind).per_node and document.ref == AWS_NODE:
            for containers in under(document.data["spec"], "containers"):
                container = min(mappings(containers), key=lambda each: each.get("name") != _CNI, default={})
                yield from mappings([*(container.get("env") or ()), *(container.get("envFrom") or ())])


def _config_maps(documents: Documents) -> Iterator[ConfigMapKeys]:
    for variable in _cni_variables(documents):
        for reference in mappings(under(variable, "configMapKeyRef")):
            keys = [str(reference.get("key"))] if variable.get("name") in CNI_VARIABLES else []
            yield ConfigMapKeys(SYSTEM, str(reference.get("name")), keys)
        for reference in mappings(under(variable, "configMapRef")):
            yield ConfigMapKeys(SYSTEM, str(reference.get("name")), CNI_VARIABLES)
    if any(traits_of(document.kind).per_node and document.name == "cilium" for document in documents):
        yield ConfigMapKeys(SYSTEM, "cilium-config", ["ipam", "cluster-pool-ipv4-mask-size"])


def _annotations(documents: Documents) -> list[str]:
    return [
        str(each.get("value")) for each in _cni_variables(documents) if each.get("name") == "ENI_CONFIG_ANNOTATION_DEF"
    ]


def _coverage(cluster: Cluster, document: Document) -> Coverage:
    if document.kind == eksctl.KIND:
        return eksctl.coverage_of(cluster, document)
    custom = document.kind.endswith(".aws.bayplan") or document.kind in (ENI_CONFIG, _SECURITY_GROUPS.kind)
    settings = document.kind == "ConfigMap" and f"{document.namespace}/{document.name}" in DECLARATION.usual_config_maps
    return {"": SIMULATED} if custom or settings else {}


DECLARATION = Declaration(
    "Amazon EKS",
    # Fargate comes before the webhook, which leaves its pods alone.
    hooks=[
        Eksctl(),
        InstanceSizes(),
        PodAddresses(),
        Fargate(),
        ResourceWebhook(),
        ManagedUpgrades(),
        AutoScaling(),
        VolumeSlots(),
    ],
    coverage=_coverage,
    readers=[AwsFiles()],
    kinds=[
        *custom_kinds("crd.k8s.amazonaws.com", "ENIConfig", namespaced=False),
        _SECURITY_GROUPS,
    ],
    kept=Kept(strings={"subnet"}),
    annotations=["CapacityProvisioned", "eks.amazonaws.com/compute-type", "k8s.amazonaws.com/eniConfig"],
    programs=[Program(lambda name, image: name == _CNI, variables=CNI_VARIABLES)],
    usual_config_maps=[f"{SYSTEM}/amazon-vpc-cni", f"{SYSTEM}/cilium-config"],
    find_config_maps=_config_maps,
    find_annotations=_annotations,
)
