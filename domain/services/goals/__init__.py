"""Shared goals: their totals, their closing, and reads of both."""
