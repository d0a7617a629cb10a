"""Which manifests are invalid, by bayplan and by a real API server."""
