"""One module per finding: its check and its explanation. `rules` finds each by its `RULE`."""
