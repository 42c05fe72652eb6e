"""The ways in: HTTP, the command line, the worker and in-process calls."""
