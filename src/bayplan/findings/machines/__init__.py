"""Findings about machine rollouts."""
