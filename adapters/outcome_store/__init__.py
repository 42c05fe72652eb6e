"""Outcome contexts as compressed chunks, on any database that can store them."""
