"""Admission webhook configurations: which requests their webhooks hear of."""

from bayplan.kube.admission import Webhook, WebhookConfiguration
from bayplan.kube.document import Document
from bayplan.kube.kinds import KINDS as KNOWN_KINDS
from bayplan.kube.kinds import WORKLOAD_KINDS
from bayplan.kube.selectors import Selector, compile_selector

MUTATING, VALIDATING = KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")

_PODS = {"pods"}
_WORKLOADS = {*_PODS, "pods/eviction", "pods/binding", "nodes", *(KNOWN_KINDS[kind].plural for kind in WORKLOAD_KINDS)}
WORKLOAD_RESOURCES = {*_WORKLOADS, "*", "*/*"}
_GROUPS = {"", "apps", "batch", "*"}


def namespaces_of_pods(configuration: Document) -> list[Selector]:
    """The namespace selector of each webhook that hears of pods."""
    return [compile_selector(hook.namespace_selector) for hook in _hearing(configuration, _PODS)]


def sees_workloads(configuration: Document) -> bool:
    return bool(_hearing(configuration, _WORKLOADS))


def _hearing(configuration: Document, resources: set[str]) -> list[Webhook]:
    return [hook for hook in configuration.view(WebhookConfiguration).webhooks if _sees(hook, resources)]


def _sees(hook: Webhook, resources: set[str]) -> bool:
    in_group = (rule for rule in hook.rules if not _GROUPS.isdisjoint(rule.api_groups or ["*"]))
    return any(not {*resources, "*", "*/*"}.isdisjoint(rule.resources) for rule in in_group)
