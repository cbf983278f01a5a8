"""The Prefect flows. Start reading at score.py."""
