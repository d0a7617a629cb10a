"""Findings about machine rollouts."""

from bayplan.findings.discovery import rules_in

RULES = rules_in(__name__)
