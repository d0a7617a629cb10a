"""Findings about replica counts that follow load or cluster size."""

from bayplan.findings.discovery import rules_in

RULES = rules_in(__name__)
