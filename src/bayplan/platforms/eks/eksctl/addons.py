"""The add-ons that eksctl installs, reduced to what bears on placement."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

import msgspec

from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath, Json, Labels, Model
from bayplan.platforms.aws.labels import ARCH, COMPUTE_TYPE, OS, WITHOUT_AWS_NODE
from bayplan.platforms.derived import derive
from bayplan.platforms.eks.eksctl.config import ClusterConfig

_DEFAULTS = ("vpc-cni", "kube-proxy", "coredns")
_IPV6 = {"ENABLE_IPv6": "true", "ENABLE_IPv4": "false", "ENABLE_PREFIX_DELEGATION": "true"}


class _Values(Model, frozen=True):
    env: dict[str, str | bool | int] = {}
    replica_count: Annotated[int, msgspec.Meta(ge=0, le=10_000)] = 2


def installed(config: ClusterConfig) -> list[str]:
    plain = not (config.addons_config.disable_default_addons or config.auto_mode_config.enabled)
    defaults = _DEFAULTS if plain else ()
    return list(dict.fromkeys([*defaults, *(addon.name for addon in config.addons)]))


def cni_env(document: Document, config: ClusterConfig) -> dict[str, str]:
    env = _values(document, config, "vpc-cni").env
    written = {name: value if isinstance(value, str) else str(value).lower() for name, value in env.items()}
    return (_IPV6 if config.ipv6 else {}) | written


def coredns_replicas(document: Document, config: ClusterConfig) -> int:
    return _values(document, config, "coredns").replica_count


def objects(document: Document, config: ClusterConfig, note: Callable[[str, str], None]) -> list[Document]:
    found = []
    for name in installed(config):
        made: list[Json] = []
        if name == "vpc-cni":
            made = [_agent("aws-node", "50m", WITHOUT_AWS_NODE, cni_env(document, config))]
        elif name == "kube-proxy":
            made = [_agent(name, "100m", ("fargate", "auto"), {})]
        elif name == "eks-pod-identity-agent":
            made = [_agent(name, "0", WITHOUT_AWS_NODE, {})]
        elif name == "coredns":
            made = _coredns(coredns_replicas(document, config))
        else:
            note(f"addon/{name}", "its pods are not in the plan; add its manifests to the input")
        found += [derive(document, data, _place(config, name)) for data in made]
    return found


def with_env(aws_node: Document, old: Mapping[str, str], new: Mapping[str, str]) -> Json:
    """The DaemonSet's fields after the add-on's values have changed. Variables that are already right stay put."""
    data: Json = msgspec.json.decode(msgspec.json.encode(aws_node.data))
    container = min(data["spec"]["template"]["spec"]["containers"], key=lambda each: each.get("name") != "aws-node")
    env = {each["name"]: each for each in container.get("env") or () if each["name"] in new or each["name"] not in old}
    container["env"] = list((env | {name: {"name": name, "value": value} for name, value in new.items()}).values())
    return data


def _place(config: ClusterConfig, name: str) -> FieldPath:
    places = (("addons", i, "configurationValues") for i, addon in enumerate(config.addons) if addon.name == name)
    return next(places, ())


def _values(document: Document, config: ClusterConfig, name: str) -> _Values:
    text = next((addon.configuration_values for addon in config.addons if addon.name == name), "")
    try:
        return msgspec.convert(_parse(text) or {}, _Values) if text else _Values()
    except (ValueError, RecursionError) as error:
        raise document.error(f"cannot be read: {error}", _place(config, name)) from None


def _parse(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        import yaml  # slow to import

        try:
            return yaml.safe_load(text)
        except yaml.YAMLError:
            raise ValueError("it is neither JSON nor YAML") from None


def _workload(kind: str, name: str, labels: Labels, spec: Json, pod: Json) -> Json:
    template = {"metadata": {"labels": labels}, "spec": pod}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": "kube-system"},
        "spec": {"selector": {"matchLabels": labels}, "template": template, **spec},
    }


def _on_linux(*more: Json) -> Json:
    usual = [{"key": OS, "operator": "In", "values": ["linux"]}]
    usual += [{"key": ARCH, "operator": "In", "values": ["amd64", "arm64"]}]
    terms = {"nodeSelectorTerms": [{"matchExpressions": [*usual, *more]}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}


def _agent(name: str, cpu: str, not_on: tuple[str, ...], env: Mapping[str, str]) -> Json:
    container = {"name": name, "image": name, "resources": {"requests": {"cpu": cpu}}}
    pod = {
        "hostNetwork": True,
        "priorityClassName": "system-node-critical",
        "tolerations": [{"operator": "Exists"}],
        "affinity": _on_linux({"key": COMPUTE_TYPE, "operator": "NotIn", "values": list(not_on)}),
        "containers": [container | {"env": [{"name": key, "value": value} for key, value in env.items()]}],
    }
    rolling = {"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "10%"}}}
    return _workload("DaemonSet", name, {"k8s-app": name}, rolling, pod)


def _coredns(replicas: int) -> list[Json]:
    labels = {"eks.amazonaws.com/component": "coredns", "k8s-app": "kube-dns"}
    selector = {"matchLabels": labels}
    apart = {"weight": 100, "podAffinityTerm": {"labelSelector": selector, "topologyKey": "kubernetes.io/hostname"}}
    resources = {"requests": {"cpu": "100m", "memory": "70Mi"}, "limits": {"memory": "170Mi"}}
    pod = {
        "priorityClassName": "system-cluster-critical",
        "tolerations": [{"key": "CriticalAddonsOnly", "operator": "Exists"}],
        "affinity": _on_linux() | {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [apart]}},
        "containers": [{"name": "coredns", "image": "coredns", "resources": resources}],
    }
    rolling = {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 1, "maxSurge": "25%"}}
    budget = {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "coredns", "namespace": "kube-system"},
        "spec": {"maxUnavailable": 1, "selector": selector},
    }
    return [_workload("Deployment", "coredns", labels, {"replicas": replicas, "strategy": rolling}, pod), budget]
