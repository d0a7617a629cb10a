"""The cures for the platforms' findings."""
