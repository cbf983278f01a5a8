"""The output folder: its files, run records, tables and caches."""
