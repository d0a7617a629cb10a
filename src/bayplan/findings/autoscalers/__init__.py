"""Findings about node autoscalers."""

from bayplan.findings.discovery import rules_in

RULES = rules_in(__name__)
