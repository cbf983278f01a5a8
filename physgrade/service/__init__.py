"""`serve`, and the Prefect servers that physgrade starts itself."""
