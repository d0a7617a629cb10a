"""Candidate cures for findings. Nothing here is offered until `planning.fix` has simulated it."""
