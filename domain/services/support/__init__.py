"""Imports, repairs, previews, exports and erasure."""
