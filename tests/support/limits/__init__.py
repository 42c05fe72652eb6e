"""Ways to reach each limit of docs/limits.md."""
