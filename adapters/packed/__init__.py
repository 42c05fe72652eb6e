"""The outcome store that every database shares: packed columns on a shelf."""
