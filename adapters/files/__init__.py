"""Tables in files: CSV, NDJSON and Parquet."""
