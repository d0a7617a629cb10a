"""One module per finding: its check and its explanation. To add one, list it in `rules.RULES`."""
