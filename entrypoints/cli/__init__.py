"""The questledger command."""
