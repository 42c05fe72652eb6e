"""Reads. None of them writes."""
