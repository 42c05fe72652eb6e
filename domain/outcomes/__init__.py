"""Simulated worlds, and questions over them."""
