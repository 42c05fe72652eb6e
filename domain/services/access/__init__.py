"""Keys, roles and player tokens."""
