"""Recorded play, paid by a draft pack."""
