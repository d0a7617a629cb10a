"""bayplan's Kyverno evaluator against the real CLI."""
