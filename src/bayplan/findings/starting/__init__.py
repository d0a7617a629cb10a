"""Pods that get a node, and then do not start or may not."""
