"""What does this finding mean?"""

from bayplan.findings.rules import RULES
from bayplan.kube.document import InputError
from bayplan.results.explain import Explanation, Explanations
from bayplan.simulation.steps import did_you_mean


def explain(code: str | None = None) -> Explanations:
    """One finding code, or all of them."""
    rules = sorted((rule for rule in RULES if code in (None, rule.code)), key=lambda rule: rule.code)
    if code is not None and not rules:
        hint = did_you_mean(code, [rule.code for rule in RULES]) or "; bayplan explain lists them"
        raise InputError(f"{code} is not a finding code{hint}")
    return Explanations(
        findings=[Explanation(code=r.code, summary=r.summary, text=r.explanation.strip()) for r in rules]
    )
