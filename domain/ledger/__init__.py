"""The write path and the queries, over ports."""
