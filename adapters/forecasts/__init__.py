"""Forecasts at work: processes that play worlds, the gate on publishing, and reports for people."""
