"""Everything that talks to a running cluster: the API client and the in-cluster controller."""
