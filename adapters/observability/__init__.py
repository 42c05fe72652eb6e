"""The audit log and metrics."""
