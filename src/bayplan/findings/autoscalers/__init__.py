"""Findings about node autoscalers."""
