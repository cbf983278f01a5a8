"""The web pages over an output folder. They need no Prefect."""

DEFAULT_PORT = 8420
