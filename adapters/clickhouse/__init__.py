"""Outcome contexts in ClickHouse."""
