"""Does applying a manifest roll its pods? Real kubectl, and the API server's real defaults."""
