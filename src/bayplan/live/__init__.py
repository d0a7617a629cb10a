"""Everything that talks to a running cluster: the API client, reading, snapshots and the in-cluster controller."""
