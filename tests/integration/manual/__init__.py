"""The commands of the manual that need a cluster or other tools."""
