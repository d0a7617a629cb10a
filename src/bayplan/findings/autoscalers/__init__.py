"""Findings about node autoscalers."""

from bayplan.findings.rule import Rule

RULES: tuple[Rule, ...] = ()
