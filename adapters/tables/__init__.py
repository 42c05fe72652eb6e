"""Tables in files: CSV as spreadsheets save it, and Parquet."""
