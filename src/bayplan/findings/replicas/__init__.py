"""Findings about replica counts that follow load or cluster size."""

from bayplan.findings.replicas import hpa_range, replicas_held_back, replicas_resized, scaling_ignored
from bayplan.findings.rule import Rule

RULES: tuple[Rule, ...] = (hpa_range.RULE, replicas_held_back.RULE, replicas_resized.RULE, scaling_ignored.RULE)
