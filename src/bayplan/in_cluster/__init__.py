"""`bayplan controller`: it does in a running cluster what plans predict, from the same rules."""
