"""The destinations of `questledger export`."""
