"""Validating admission: what may refuse a request once everything has had its turn to change it."""
