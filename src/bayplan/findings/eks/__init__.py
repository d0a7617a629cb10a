"""Findings about EKS."""
