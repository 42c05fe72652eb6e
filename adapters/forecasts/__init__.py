"""Running forecasts: worker processes, the test of expectations, and report formats."""
