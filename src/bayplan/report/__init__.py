"""Renderers. They see only the results, never the simulation."""
