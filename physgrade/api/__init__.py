"""The Python API. Import its names from `physgrade` itself."""
