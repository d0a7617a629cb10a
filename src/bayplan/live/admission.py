"""Webhook configurations and admission policies: what else they make plans read, and what a snapshot keeps of them."""

import re
from collections.abc import Iterator
from typing import Any

from bayplan.kube import cel
from bayplan.kube.admission import BINDING, POLICY, Binding, ParamKind, Policy
from bayplan.kube.meta import Json
from bayplan.kube.trees import under
from bayplan.platforms.declaration import ConfigMapKeys, Documents, Hider

_LITERAL = r"""['"]([\w./-]+)['"]"""
_ANNOTATION = re.compile(rf"annotations(?:\.\??(\w+)\b(?!\()|\[\??{_LITERAL})|{_LITERAL} in [\w.?]+annotations")
_DATA_KEY = re.compile(rf"params\.\??data(?:\.\??(\w+)|\[\??{_LITERAL})")


def redacted(hider: Hider, written: Json) -> Json:
    """The status quotes the expressions."""
    return {key: _part(hider, key, value) for key, value in written.items() if key != "status"}


def annotations(documents: Documents) -> Iterator[str]:
    """Those that an expression names."""
    for document in documents:
        if document.kind == POLICY or document.kind.endswith("WebhookConfiguration"):
            yield from _named(_ANNOTATION, list(under(document.data, "expression")))


def config_maps(documents: Documents) -> Iterator[ConfigMapKeys]:
    """The parameters that a binding names, with the keys that its policy names."""
    policies = {each.name: each.view(Policy).spec for each in documents if each.kind == POLICY}
    for binding in (each.view(Binding).spec for each in documents if each.kind == BINDING):
        policy, reference = policies.get(binding.policy_name), binding.param_ref
        if policy and reference and policy.param_kind == ParamKind("v1", "ConfigMap"):
            keys = _named(_DATA_KEY, policy.expressions)
            yield ConfigMapKeys(reference.namespace, reference.name, keys, bears_on_nodes=False)


def _named(pattern: re.Pattern[str], expressions: list[str]) -> list[str]:
    return ["".join(groups) for expression in expressions for groups in pattern.findall(str(expression))]


def _part(hider: Hider, key: str, value: Any) -> Any:
    if key == "clientConfig" and isinstance(value, dict):
        hidden: Json = hider.all(value)
        if service := value.get("service"):
            hidden["service"] |= {name: text for name, text in service.items() if name in ("namespace", "name")}
        return hidden
    if key in ("expression", "messageExpression", "valueExpression"):
        # Such an expression may hold what it looks for, and could not be run on a snapshot anyway.
        return hider.all(value) if cel.reads_free_text(str(value)) or "userInfo" in str(value) else value
    if isinstance(value, dict) and key != "matchLabels":
        return {name: _part(hider, name, item) for name, item in value.items()}
    return [_part(hider, key, item) for item in value] if isinstance(value, list) else value
