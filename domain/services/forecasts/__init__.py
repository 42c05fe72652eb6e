"""Queries over stored outcome contexts."""
