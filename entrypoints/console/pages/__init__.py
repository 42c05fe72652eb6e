"""The console's page handlers."""
