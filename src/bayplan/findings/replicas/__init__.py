"""Findings about replica counts that follow load or cluster size."""

from bayplan.findings.rule import Rule

RULES: tuple[Rule, ...] = ()
