"""Policies in a snapshot. Plans run their rules, so those stay, less the values that they would write into pods."""

import json
import re
from collections.abc import Iterator
from typing import Any

from bayplan.kube.meta import Json
from bayplan.kube.snapshot import Unread
from bayplan.kube.trees import mappings
from bayplan.platforms.declaration import Documents, Hider
from bayplan.platforms.kyverno.lookups import mentions_placement, mutates_placement, placement_rules
from bayplan.platforms.kyverno.patterns import as_text

_SELECTING = ("name", "match", "exclude")
_RUN = ("context", "preconditions", "celPreconditions", "mutate", "validate")
_STAND_IN = r'"UNQUOTEDVARIABLE(\d+)_"|(?:UNQUOTED)?VARIABLE(\d+)_'
_READS_HIDDEN = re.compile(r"\.(env|args|command)\b|\((env|args|command|value)\)")
_CEL_SELECTING = ("matchConstraints", "targetMatchConstraints", "evaluation", "autogen", "failurePolicy", "policyRefs")
_MAY_HOLD_SECRETS = re.compile(r"\b(env|args|command|annotations|httpHeaders|http|data|stringData|options)\b")
# The only annotation of a mapping, or the one that a path names.
_PLACEMENT_ANNOTATION = re.compile(
    r"annotations(?=:(?:\s|\\n)*\{[^,{}]*/(pod-deletion-cost|safe-to-evict|do-not-disrupt)[^,{}]*\}"
    r"|/[\w.~-]*(pod-deletion-cost|safe-to-evict|do-not-disrupt))"
)


def policy(hider: Hider, written: Json) -> Json:
    """Without the status, which repeats the rules."""
    spec = written.get("spec") or {}
    return {"spec": spec | {"rules": [_rule(hider, rule) for rule in mappings(spec.get("rules"))]}}


def cel_policy(hider: Hider, written: Json) -> Json:
    """What it would write stays only if that bears on placement or labels, and is clear of the places for secrets."""
    spec = written.get("spec") or {}
    writing = {key: spec[key] for key in ("variables", "mutations") if key in spec}
    text = _PLACEMENT_ANNOTATION.sub("", as_text(writing))
    needed = re.search(r"\b(Object|JSONPatch)\b", text) and (mentions_placement(text) or "labels" in text)
    if not needed or _MAY_HOLD_SECRETS.search(text):
        writing = _hinting(hider, writing)
    return {"spec": cel_exception(hider, written)["spec"] | writing}


def cel_exception(hider: Hider, written: Json) -> Json:
    """Only the fields that select stay."""
    spec = written.get("spec") or {}
    kept = {key: spec[key] for key in _CEL_SELECTING if key in spec}
    if conditions := list(mappings(spec.get("matchConditions"))):
        kept["matchConditions"] = [hider.all(c) if _MAY_HOLD_SECRETS.search(as_text(c)) else c for c in conditions]
    return {"spec": hider.all(spec) | kept}


def gaps(documents: Documents) -> Iterator[Unread]:
    for document, rule in placement_rules(documents):
        if _READS_HIDDEN.search(as_text(rule)):
            reason = f"its rule {rule.get('name')} reads env values or arguments, which the snapshot hides"
            yield Unread(document.ref, reason)


def _hinting(hider: Hider, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _hinting(hider, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_hinting(hider, item) for item in value]
    if isinstance(value, str) and mentions_placement(value):
        return f"{hider.text(value)} affinity, requests or the like"
    return hider.all(value)


def _rule(hider: Hider, rule: Json) -> Json:
    kept = {key: rule[key] for key in _SELECTING if key in rule}
    run = {key: rule[key] for key in _RUN if key in rule}
    return {**hider.all(rule), **kept, **_part(hider, run, literals=mutates_placement(rule))}


def _part(hider: Hider, value: Any, *, literals: bool) -> Any:
    """`literals` spares the values of its variables, which may end up anywhere."""
    if isinstance(value, list):
        return [_part(hider, item, literals=literals) for item in value]
    if not isinstance(value, dict):
        return value
    result = {}
    for key, item in value.items():
        if key in ("patchStrategicMerge", "pattern", "anyPattern"):
            result[key] = hider.pod_spec(item)
        elif key == "patchesJson6902" and isinstance(item, str):
            result[key] = _json_patch(hider, item)
        elif key in ("service", "data", "manifests", "imageRegistry"):  # requests to other servers, and keys
            result[key] = hider.all(item)
        elif key == "variable" and isinstance(item, dict) and not literals:
            result[key] = item | {name: hider.all(item[name]) for name in ("value", "default") if name in item}
        else:
            result[key] = _part(hider, item, literals=literals)
    return result


def _json_patch(hider: Hider, text: str) -> str:
    """It is YAML only once its variables are filled in, so words stand in for them meanwhile."""
    import yaml

    variables: list[str] = []

    def word(match: re.Match[str]) -> str:
        variables.append(match[0])
        unquoted = text[: match.start()].endswith(": ") and text[match.end() : match.end() + 1] in "\n,}"
        return f"{'UNQUOTED' if unquoted else ''}VARIABLE{len(variables) - 1}_"

    try:
        operations = list(mappings(yaml.safe_load(re.sub(r"\{\{.*?\}\}", word, text))))
        hidden = [_operation(hider, each) for each in operations]
        encoded = "".join(f"- {json.dumps(each)}\n" for each in hidden)  # YAML, where a value needs no quotes
        restored = re.sub(_STAND_IN, lambda match: variables[int(match[1] or match[2])], encoded)
    except (yaml.YAMLError, ValueError, TypeError, IndexError, RecursionError):
        return hider.text(text)  # Kyverno cannot run it either
    return text if hidden == operations else restored


def _operation(hider: Hider, operation: Json) -> Json:
    """Its value is treated as it would be at its path in a pod."""
    if "value" not in operation:
        return operation
    steps = [step.replace("~1", "/") for step in str(operation.get("path")).split("/")[1:]]
    keys = [step for step in steps if not (step == "-" or step.isdecimal() or "VARIABLE" in step)]
    value = operation["value"]
    for key in reversed(keys):
        value = {key: value}
    value = hider.pod_spec(value)
    for key in keys:
        value = value[key]
    return operation | {"value": value}
