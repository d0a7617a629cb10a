"""The cures of `bayplan fix`, applied to a real control plane."""
