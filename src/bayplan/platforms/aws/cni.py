"""The VPC CNI's settings, from the aws-node DaemonSet."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bayplan.cluster.objects import Objects
from bayplan.cluster.state import Cluster
from bayplan.kube.document import Document
from bayplan.kube.meta import Model
from bayplan.platforms.fields import decode_at
from bayplan.platforms.programs import config_data

AWS_NODE = "daemonset/kube-system/aws-node"
ENI_CONFIG = "ENIConfig.crd.k8s.amazonaws.com"
_ENI_CONFIG_KEY = "k8s.amazonaws.com/eniConfig"
_TRUE = ("1", "t", "T", "true", "True", "TRUE")  # as Go reads a boolean


class CniSettings(NamedTuple):
    custom_networking: bool = False
    prefix_delegation: bool = False
    pod_eni: bool = False
    ipv6: bool = False
    max_eni: int = 0  # 0 for no ceiling
    warm_enis: int = 1
    warm_prefixes: int = 1
    warm_ips: int = 0
    minimum_ips: int = 0
    subnet_discovery: bool = True
    eni_config_label: str = _ENI_CONFIG_KEY
    eni_config_annotation: str = _ENI_CONFIG_KEY

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> "CniSettings":
        """As in ipamd, a number that cannot be read, or is negative, counts as not set."""

        def number(name: str, default: int = 0) -> int:
            return int(env[name]) if re.fullmatch(r"\+?[0-9]{1,9}", env.get(name, "")) else default

        return cls(
            custom_networking=env.get("AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG") in _TRUE,
            prefix_delegation=env.get("ENABLE_PREFIX_DELEGATION") in _TRUE,
            pod_eni=env.get("ENABLE_POD_ENI") in _TRUE,
            ipv6=env.get("ENABLE_IPv6") in _TRUE,
            max_eni=number("MAX_ENI"),
            warm_enis=number("WARM_ENI_TARGET", 1),
            warm_prefixes=number("WARM_PREFIX_TARGET", 1),
            warm_ips=number("WARM_IP_TARGET"),
            minimum_ips=number("MINIMUM_IP_TARGET"),
            subnet_discovery=env.get("ENABLE_SUBNET_DISCOVERY", "true") in _TRUE,
            eni_config_label=env.get("ENI_CONFIG_LABEL_DEF") or _ENI_CONFIG_KEY,
            eni_config_annotation=env.get("ENI_CONFIG_ANNOTATION_DEF") or _ENI_CONFIG_KEY,
        )


class _Reference(Model, frozen=True):
    name: str = ""
    key: str = ""


class _From(Model, frozen=True):
    config_map_key_ref: _Reference | None = None
    config_map_ref: _Reference | None = None


class _Variable(Model, frozen=True):
    name: str
    value: str = ""
    value_from: _From = _From()


class _Container(Model, frozen=True):
    name: str = ""
    env: tuple[_Variable, ...] = ()
    env_from: tuple[_From, ...] = ()


class _PodSpec(Model, frozen=True):
    containers: tuple[_Container, ...] = ()


def config_map(objects: Objects, name: str) -> dict[str, str] | None:
    """The data of a ConfigMap in kube-system."""
    document = objects.get("ConfigMap", f"configmap/kube-system/{name}")
    return config_data(document) if document else None


def read_settings(aws_node: Document, objects: Objects) -> tuple[CniSettings, list[str]]:
    """From the DaemonSet or one of its pods. Also returns the ConfigMaps that it reads and the input lacks."""
    spec = decode_at(aws_node, "spec" if aws_node.kind == "Pod" else "spec.template.spec", _PodSpec)
    container = min(spec.containers, key=lambda each: each.name != "aws-node", default=_Container())
    env, missing = dict[str, str](), list[str]()

    def data(reference: _Reference) -> dict[str, str]:
        found = config_map(objects, reference.name)
        if found is None and reference.name not in missing:
            missing.append(reference.name)
        return found or {}

    for source in container.env_from:
        env |= data(source.config_map_ref) if source.config_map_ref else {}
    for variable in container.env:
        reference = variable.value_from.config_map_key_ref
        if value := data(reference).get(reference.key) if reference else variable.value:
            env[variable.name] = value
    return CniSettings.from_env(env), missing


def cluster_settings(cluster: Cluster) -> CniSettings | None:
    """None for a cluster without the VPC CNI."""
    workload = cluster.workloads.get(AWS_NODE)
    pods = (pod.seen for pod in cluster.pods.of(AWS_NODE) if pod.seen)
    document = (workload.document or next(pods, None)) if workload else None
    if document is None:
        return None
    settings, missing = read_settings(document, cluster.objects)
    for name in missing:
        cluster.note(AWS_NODE, f"estimate: it reads ConfigMap {name}, which is not in the input; defaults are assumed")
    return settings


class _EniConfigSpec(Model, frozen=True):
    subnet: str = ""


def eni_config_subnets(documents: Iterable[Document]) -> dict[str, str]:
    """Each ENIConfig's subnet, by its name."""
    return {document.name: decode_at(document, "spec", _EniConfigSpec).subnet for document in documents}
