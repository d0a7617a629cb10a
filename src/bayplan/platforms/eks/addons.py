"""The add-ons that EKS installs, reduced to what bears on placement."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec

from bayplan.kube.document import Document
from bayplan.kube.meta import Json, Labels, Model
from bayplan.platforms.aws.cni import AWS_NODE
from bayplan.platforms.aws.labels import ARCH, COMPUTE_TYPE, OS, WITHOUT_AWS_NODE

DEFAULTS = ("vpc-cni", "kube-proxy", "coredns")
IPV6 = {"ENABLE_IPv6": "true", "ENABLE_IPv4": "false", "ENABLE_PREFIX_DELEGATION": "true"}
COREDNS = "deployment/kube-system/coredns"
WORKLOADS = {
    "vpc-cni": AWS_NODE,
    "kube-proxy": "daemonset/kube-system/kube-proxy",
    "eks-pod-identity-agent": "daemonset/kube-system/eks-pod-identity-agent",
    "coredns": COREDNS,
}
NO_MANIFESTS = "its pods are not in the plan; add its manifests to the input"


class Values(Model, frozen=True):
    """The configuration values that are simulated."""

    env: dict[str, str | bool | int] = {}
    replica_count: Annotated[int, msgspec.Meta(ge=0, le=10_000)] = 2

    @property
    def variables(self) -> dict[str, str]:
        return {name: value if isinstance(value, str) else str(value).lower() for name, value in self.env.items()}


def read_values(text: str) -> Values:
    """Raises ValueError."""
    return msgspec.convert(parse(text), Values)


def manifests(name: str, values: Values, *, ipv6: bool) -> list[Json]:
    """Empty for an add-on that is not known."""
    if name == "vpc-cni":
        return [_agent("aws-node", "50m", WITHOUT_AWS_NODE, (IPV6 if ipv6 else {}) | values.variables)]
    if name == "kube-proxy":
        return [_agent(name, "100m", ("fargate", "auto"), {})]
    if name == "eks-pod-identity-agent":
        return [_agent(name, "0", WITHOUT_AWS_NODE, {})]
    return _coredns(values.replica_count) if name == "coredns" else []


def with_env(aws_node: Document, old: Mapping[str, str], new: Mapping[str, str]) -> Json:
    """The DaemonSet's fields after the add-on's values have changed. Variables that are already right stay put."""
    data: Json = msgspec.json.decode(msgspec.json.encode(aws_node.data))
    container = min(data["spec"]["template"]["spec"]["containers"], key=lambda each: each.get("name") != "aws-node")
    env = {each["name"]: each for each in container.get("env") or () if each["name"] in new or each["name"] not in old}
    container["env"] = list((env | {name: {"name": name, "value": value} for name, value in new.items()}).values())
    return data


def parse(text: str) -> Any:
    """Raises ValueError."""
    try:
        return msgspec.json.decode(text or "{}") or {}
    except (msgspec.DecodeError, RecursionError):
        import yaml  # slow to import

        try:
            return yaml.safe_load(text) or {}
        except (yaml.YAMLError, RecursionError):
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
