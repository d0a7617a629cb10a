"""Where do sequences of changes end up? Controllers, scheduler and time together."""
