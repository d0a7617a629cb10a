"""The questions that bayplan answers. The package `bayplan` exports the public ones."""
