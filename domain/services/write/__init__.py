"""The write path: group commit around `decide`."""
