"""Predict where Kubernetes will place pods, before a change is applied."""
