"""Pushing an output folder's results to a Hub dataset, as one commit."""
