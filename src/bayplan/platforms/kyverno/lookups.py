"""Which rules bear on placement, and the annotations and ConfigMaps that they read, found without running them."""

import re
from collections.abc import Iterator

from bayplan.kube.document import Document
from bayplan.kube.meta import Json
from bayplan.kube.traits import traits_of
from bayplan.kube.trees import mappings, mappings_under, under
from bayplan.platforms.declaration import ConfigMapKeys, Documents
from bayplan.platforms.kyverno.kinds import POLICY_KINDS
from bayplan.platforms.kyverno.patterns import as_text
from bayplan.platforms.programs import pod_specs

# Unless it changes pods, a rule that names none of these is not worth a word when it cannot be evaluated.
_PLACEMENT = re.compile(
    r"\b(nodeSelector|nodeName|affinity|tolerations|taints|unschedulable|topologySpreadConstraints|requests|limits"
    r"|overhead|priority|priorityClassName|runtimeClassName|schedulerName|schedulingGates|hostNetwork|hostPort"
    r"|replicas|pod-deletion-cost|safe-to-evict|do-not-disrupt)\b"
)
# An annotation in a JMESPath expression, in a rule that has been written as JSON.
_LOOKED_UP = re.compile(r'annotations\.(?:\\+"([^"\\]+)|(\w+))')


def mentions_placement(value: object) -> bool:
    return _PLACEMENT.search(as_text(value)) is not None


def mutates_placement(rule: Json) -> bool:
    """Labels count too, through the selectors that match them."""
    return mentions_placement(rule.get("mutate")) or "labels" in as_text(rule.get("mutate"))


def placement_rules(documents: Documents) -> Iterator[tuple[Document, Json]]:
    for document in documents:
        if document.kind in POLICY_KINDS:
            for rule in filter(mutates_placement, mappings_under(document.data.get("spec"), "rules")):
                yield document, rule


def annotations(documents: Documents) -> Iterator[str]:
    for document in documents:
        if document.kind in POLICY_KINDS and "enforce" in as_text(document.data.get("spec")).lower():
            yield from _validated_annotations(list(under(document.data.get("spec"), "validate")))
    for _, rule in placement_rules(documents):
        for quoted, bare in _LOOKED_UP.findall(as_text(rule)):
            yield quoted or bare
        for matched in mappings(under([rule.get("match"), rule.get("exclude")], "annotations")):
            yield from matched
        for patched in mappings(under(rule.get("mutate"), "annotations")):
            yield from (anchor[1] for key in patched if (anchor := re.fullmatch(r"[=<]?\((.*)\)", key)))


def _validated_annotations(validations: list[object]) -> Iterator[str]:
    """Those that a rule names in full. A wildcard would show too much."""
    for quoted, bare in _LOOKED_UP.findall(as_text(validations)):
        yield quoted or bare
    for pattern in mappings([*under(validations, "annotations"), *under(validations, "=(annotations)")]):
        yield from (named[1] for key in pattern if (named := re.fullmatch(r"(?:[=X<]?\()?([\w./-]+)\)?", key)))


def config_maps(documents: Documents) -> Iterator[ConfigMapKeys]:
    for document, spec in pod_specs(documents):
        if traits_of(document.kind).replica_sets and any(container.name == "kyverno" for container in spec.containers):
            variables = mappings_under(document.data["spec"], "env")
            name = next((each.get("value") for each in variables if each.get("name") == "INIT_CONFIG"), None)
            yield ConfigMapKeys(document.namespace, str(name or "kyverno"), ["resourceFilters"])
    for _, rule in placement_rules(documents):
        for entry in mappings_under(rule, "context"):
            if isinstance(reference := entry.get("configMap"), dict):
                pattern = rf'\b{re.escape(str(entry.get("name")))}\.data\b(?:\.\\*"?([\w.-]+))?'
                # A key that the rule works out as it runs could be any.
                keys = [key or "*" for key in re.findall(pattern, as_text(rule))]
                yield ConfigMapKeys(str(reference.get("namespace") or "default"), str(reference.get("name")), keys)
