"""Findings about machine rollouts."""

from bayplan.findings.rule import Rule

RULES: tuple[Rule, ...] = ()
