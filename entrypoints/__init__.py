"""Entry points: HTTP, the command line, the worker and in-process calls."""
