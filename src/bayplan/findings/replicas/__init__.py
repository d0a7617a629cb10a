"""Findings about replica counts that follow load or cluster size."""
