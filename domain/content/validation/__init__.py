"""The checks that a pack must pass."""
