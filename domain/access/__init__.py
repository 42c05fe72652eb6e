"""Who may do what: keys, roles and player tokens."""
