"""Findings about EKS."""

from bayplan.findings.rule import Rule

RULES: tuple[Rule, ...] = ()
