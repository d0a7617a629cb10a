"""The patches and policies of `bayplan fix`, given to the real tools."""
