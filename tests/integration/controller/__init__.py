"""`bayplan controller` and its chart, against a real control plane."""
