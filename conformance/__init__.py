"""Measures how often bayplan agrees with a real Kubernetes control plane. Run it as `python -m conformance`."""
