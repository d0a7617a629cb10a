"""What a change to one of Kyverno's objects amounts to."""

import re

from bayplan.kube.coverage import NONE, SIMULATED, Coverage, unknown
from bayplan.kube.document import Document
from bayplan.kube.meta import value_at
from bayplan.kube.trees import under
from bayplan.platforms.kyverno import catalogue
from bayplan.platforms.kyverno.kinds import POLICY_KINDS
from bayplan.platforms.kyverno.lookups import mentions_placement
from bayplan.platforms.kyverno.patterns import as_text

_ASK = "On a live cluster, --ask-server shows what admission does to new pods once this is in place."
_MADE_FOR_PODS = re.compile("ResourceQuota|LimitRange|PodDisruptionBudget")


def coverage(document: Document) -> Coverage:
    spec = document.data.get("spec")
    if document.kind not in POLICY_KINDS:
        if _may_affect_pods(document.kind, spec):
            return {"": unknown("it may change which pods are admitted, or what they are given", _ASK)}
        return {"": NONE}
    entries = catalogue.read([document])
    for entry in entries:
        if entry.bears_on_placement or entry.rule.mutate is None:
            for gap in entry.gaps():
                return {"": unknown(f"rule {entry.rule.name} is left out, for {gap}", _ASK)}
    generated = as_text(list(under(spec, "generate")))
    if mentions_placement(generated) or _MADE_FOR_PODS.search(generated):
        return {"": unknown("the objects that it generates are not in this plan")}
    return {"": SIMULATED if entries else NONE}


def _may_affect_pods(kind: str, spec: object) -> bool:
    if "ValidatingPolicy" in kind:
        return "Deny" in as_text(value_at(spec, ("validationActions",)) or ["Deny"])
    return kind.startswith("PolicyException") or mentions_placement(spec)
