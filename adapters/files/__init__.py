"""Tables in files: CSV, Excel, NDJSON and Parquet."""
