"""Admission webhook configurations: which requests their webhooks hear of."""

import msgspec

from bayplan.kube.document import Document, without_nulls
from bayplan.kube.kinds import KINDS as KNOWN_KINDS
from bayplan.kube.kinds import WORKLOAD_KINDS
from bayplan.kube.meta import Json
from bayplan.kube.selectors import LabelSelector, Selector, compile_selector
from bayplan.kube.trees import mappings

MUTATING, VALIDATING = KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")

_PODS = {"pods"}
_WORKLOADS = {*_PODS, "pods/eviction", "pods/binding", "nodes", *(KNOWN_KINDS[kind].plural for kind in WORKLOAD_KINDS)}
WORKLOAD_RESOURCES = {*_WORKLOADS, "*", "*/*"}
_GROUPS = {"", "apps", "batch", "*"}


def for_pods(configuration: Document) -> list[Json]:
    return [hook for hook in mappings(configuration.data.get("webhooks")) if _sees(hook, _PODS)]


def sees_workloads(hook: Json) -> bool:
    return _sees(hook, _WORKLOADS)


def namespace_selector(hook: Json) -> Selector:
    return compile_selector(msgspec.convert(without_nulls(hook.get("namespaceSelector") or {}), LabelSelector))


def _sees(hook: Json, resources: set[str]) -> bool:
    for rule in mappings(hook.get("rules")):
        in_group = not _GROUPS.isdisjoint(map(str, rule.get("apiGroups") or ["*"]))
        if in_group and not {*resources, "*", "*/*"}.isdisjoint(map(str, rule.get("resources") or ())):
            return True
    return False
