"""Typed Kubernetes objects and the API server's rules about them. No I/O.

The types hold only the fields that bear on placement; a `Document` keeps the rest.
"""
