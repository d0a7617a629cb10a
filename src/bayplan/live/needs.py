"""The few free-form values that the platforms read: which ConfigMaps to ask for, and what a snapshot must keep."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bayplan.kube.document import Document
from bayplan.kube.kinds import WORKLOAD_KINDS
from bayplan.kube.meta import Json
from bayplan.kube.pod import PodObject, PodSpec
from bayplan.kube.workloads import WorkloadObject
from bayplan.live.trees import mappings, under
from bayplan.platforms.autoscalers import settings
from bayplan.platforms.autoscalers.expanders import PRIORITIES
from bayplan.platforms.kyverno.catalogue import mentions_placement
from bayplan.platforms.kyverno.patterns import as_text
from bayplan.platforms.kyverno.platform import POLICY_KINDS

CNI_CONTAINER = "aws-node"
CNI_VARIABLES = frozenset(
    {"AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", "ENABLE_PREFIX_DELEGATION", "ENABLE_POD_ENI", "ENABLE_IPv6", "MAX_ENI"}
    | {"WARM_ENI_TARGET", "WARM_PREFIX_TARGET", "WARM_IP_TARGET", "MINIMUM_IP_TARGET", "ENABLE_SUBNET_DISCOVERY"}
    | {"ENI_CONFIG_LABEL_DEF", "ENI_CONFIG_ANNOTATION_DEF"}
)
PROPORTIONAL = "cluster-proportional-autoscaler"
_SYSTEM = "kube-system"
# An annotation in a JMESPath expression, in a rule that has been written as JSON.
_LOOKED_UP = re.compile(r'annotations\.(?:\\+"([^"\\]+)|(\w+))')

Key = tuple[str, str]  # namespace and name


def config_maps(documents: Sequence[Document]) -> dict[Key, set[str]]:
    """The ConfigMaps that plans would look at if they exist, each with the keys whose values they would read."""
    wanted: dict[Key, set[str]] = {}
    for key, names in (*_of_cluster(documents), *_of_workloads(documents), *_of_policies(documents)):
        if all(re.fullmatch(r"[a-z0-9][a-z0-9.-]*", part) for part in key):  # and not a variable
            wanted.setdefault(key, set()).update(names)
    return wanted


def annotation_keys(documents: Sequence[Document]) -> set[str]:
    """The annotations that this cluster's own settings make matter. They may hold wildcards."""
    keys = set()
    for variable in _cni_variables(documents):
        keys |= {str(variable.get("value"))} if variable.get("name") == "ENI_CONFIG_ANNOTATION_DEF" else set()
    for _, rule in placement_rules(documents):
        keys |= {quoted or bare for quoted, bare in _LOOKED_UP.findall(as_text(rule))}
        for annotations in mappings(under([rule.get("match"), rule.get("exclude")], "annotations")):
            keys |= annotations.keys()
        for annotations in mappings(under(rule.get("mutate"), "annotations")):
            keys |= {anchor[1] for key in annotations if (anchor := re.fullmatch(r"[=<]?\((.*)\)", key))}
    return keys


def placement_rules(documents: Iterable[Document]) -> Iterator[tuple[Document, Json]]:
    for document in documents:
        for rules in under(document.data.get("spec"), "rules") if document.kind in POLICY_KINDS else ():
            yield from ((document, rule) for rule in mappings(rules) if bears_on_placement(rule))


def bears_on_placement(rule: Json) -> bool:
    """Labels do too, through the selectors that match them."""
    return mentions_placement(rule.get("mutate")) or "labels" in as_text(rule.get("mutate"))


def _of_cluster(documents: Sequence[Document]) -> Iterator[tuple[Key, Iterable[str]]]:
    # A managed cluster-autoscaler shows only by its status.
    yield (_SYSTEM, settings.STATUS), ["status"]
    for variable in _cni_variables(documents):
        for reference in mappings(under(variable, "configMapKeyRef")):
            read = [str(reference.get("key"))] if variable.get("name") in CNI_VARIABLES else []
            yield (_SYSTEM, str(reference.get("name"))), read
        for reference in mappings(under(variable, "configMapRef")):
            yield (_SYSTEM, str(reference.get("name"))), CNI_VARIABLES


def _of_workloads(documents: Sequence[Document]) -> Iterator[tuple[Key, Iterable[str]]]:
    for document, spec in _pod_specs(documents):
        if settings.runs_autoscaler(spec):
            home = _flag(document, "namespace") or _SYSTEM
            yield (home, settings.STATUS), ["status"]
            yield (home, PRIORITIES), ["priorities"]
        if any(PROPORTIONAL in container.image for container in spec.containers):
            yield (
                (_flag(document, "namespace") or document.namespace, _flag(document, "configmap")),
                ["linear", "ladder"],
            )
        if document.kind == "DaemonSet" and document.name == "cilium":
            yield (_SYSTEM, "cilium-config"), ["ipam", "cluster-pool-ipv4-mask-size"]
        if document.kind == "Deployment" and any(container.name == "kyverno" for container in spec.containers):
            variables = (each for env in under(document.data["spec"], "env") for each in mappings(env))
            name = next((each.get("value") for each in variables if each.get("name") == "INIT_CONFIG"), None)
            yield (document.namespace, str(name or "kyverno")), ["resourceFilters"]


def _of_policies(documents: Sequence[Document]) -> Iterator[tuple[Key, Iterable[str]]]:
    for _, rule in placement_rules(documents):
        for entry in (each for context in under(rule, "context") for each in mappings(context)):
            for reference in mappings([entry.get("configMap")]):
                # A key that the rule works out as it runs could be any.
                lookups = re.findall(
                    rf'\b{re.escape(str(entry.get("name")))}\.data\b(?:\.\\*"?([\w.-]+))?', as_text(rule)
                )
                key = (str(reference.get("namespace") or "default"), str(reference.get("name")))
                yield key, [name or "*" for name in lookups]


def _pod_specs(documents: Sequence[Document]) -> Iterator[tuple[Document, PodSpec]]:
    """Pods stand in only if their owners could not be read."""
    owned = any(document.kind == "Deployment" for document in documents)
    for document in documents:
        if document.kind in WORKLOAD_KINDS and document.kind != "ReplicaSet":
            yield document, document.view(WorkloadObject).spec.template.spec
        elif document.kind == "Pod" and not owned:
            yield document, document.view(PodObject).spec


def _cni_variables(documents: Sequence[Document]) -> Iterator[Json]:
    """The items of aws-node's `env` and `envFrom`."""
    found = (d for d in documents if d.kind == "DaemonSet" and (d.namespace, d.name) == (_SYSTEM, CNI_CONTAINER))
    for document in found:
        for containers in under(document.data["spec"], "containers"):
            for container in sorted(mappings(containers), key=lambda each: each.get("name") != CNI_CONTAINER)[:1]:
                yield from mappings([*(container.get("env") or ()), *(container.get("envFrom") or ())])


def _flag(document: Document, name: str) -> str:
    """Empty if it is not given, or comes from the environment."""
    lists: list[Any] = [each for key in ("command", "args") for each in under(document.data["spec"], key)]
    words = " ".join(str(word) for each in lists for word in each or ())
    match = re.search(rf"""(?:^|\s)--{name}[= ]["']?([\w.-]+)""", words)
    return match[1] if match else ""
